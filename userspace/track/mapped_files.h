// SPDX-License-Identifier: GPL-2.0-only
/*
 * The files that recorded processes have mapped.
 *
 * The source keeps a hold on each file, through which it can be opened. That is done only when a
 * sample needs it, and can be done again, so the descriptors in use are bounded however many files
 * there are. Soon after its last mapping goes, a file is closed and its hold dropped. Its tables
 * are kept a while longer, and what the unwinder has cached of it until the segment ends.
 */
#pragma once

#include "track/namer.h"
#include "unwind/unwind.h"

struct mapped_file {
	struct unwind_file unwind; /* first, so that its address is that of the whole */
	struct ringprof_map map;   /* one of its map records: the one whose hold is kept */
	struct mapped_file *same_hash;
	char *path; /* NULL until it has been opened */

	size_t mappings;
	uint64_t unmapped_at, used_at;
	uint64_t checked_in;	      /* the round in which it was last seen unchanged */
	bool in_use;		      /* listed in files.in_use */
	bool is_data;		      /* known not to be ELF */
	bool was_seen, was_examined;  /* for a runtime: by its name, and by its symbols */
	struct runtime_file *runtime; /* NULL unless it is one's; see runtimes/runtime.h */
	bool on_many_mounts;
	bool seems_unmapped; /* the source has found none of its `mappings` still there */
	bool has_failed;     /* not to be opened again until a new mapping brings a new hold */

	int fd;			  /* -1 while it is closed */
	struct named_file *named; /* NULL unless it is open, or its tables are kept */
	uint64_t module_in;	  /* the number of the segment in which it is `module` */
	uint32_t module;
	uint32_t pid; /* a process that mapped it, in whose root debug files are sought */
	struct broker_channel *fetch; /* while a remote file is being copied */
	uint64_t fetch_began;
};

struct files {
	struct segment *segment;
	struct namer *namer;
	struct map by_hash;
	VEC(struct mapped_file *) in_use; /* mapped, held, open or with tables */
	size_t count, open_count, max_open, fetches;
};

void files_init(struct files *files, struct segment *segment, struct namer *namer);
void files_deinit(struct files *files);

/* The file or vdso that a record maps, or NULL for other memory. Takes care of its hold. */
struct mapped_file *files_map(struct files *files, const struct ringprof_map *map);
/* A mapping_counter, whose context is the struct files. */
void files_count_mapping(void *files, struct unwind_file *unwind_file, int change);

/* As the source's open_hold, but what that withholds is sought through process `pid`. */
int files_open_map(struct segment *segment, const struct ringprof_map *map, uint32_t pid,
		   enum ringprof_file_action how, char *path);
/* Opens it if need be, for the process of that record. False if it cannot be read. */
bool files_open(struct files *files, struct mapped_file *file,
		const struct ringprof_record *record);
bool files_check_intact(struct files *files, struct mapped_file *file);
const char *file_path(const struct mapped_file *file);

/* Whether samples must wait for a copy of this file. The first call starts the copy. */
bool files_must_wait(struct files *files, struct mapped_file *file,
		     const struct ringprof_record *record);
/* Takes the copies that have arrived. With `give_up`, or after some seconds, stops waiting. */
void files_poll_fetches(struct files *files, bool give_up);

/* Closes files until a sample can open some more. Not to be called while unwinding. */
void files_make_room(struct files *files);
/* Closes the file, and swaps its hold for one from process `id`, or for none if that is 0. */
void files_rehold(struct files *files, struct mapped_file *file, uint32_t id);
/* Lets go of files that are no longer mapped. */
void files_sweep(struct files *files);
/* After a segment has ended: empties the unwinder's caches, and frees the files not in use. */
void files_forget_frames(struct files *files);
