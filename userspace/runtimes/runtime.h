// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a language runtime supplies. A new one defines a struct runtime_type, and adds it to the
 * table in runtimes.c. If its frames lie beside the stack, it gives the module a recipe: see
 * chains.h. If they lie on the stack, it steps over them.
 *
 * All that comes from a process is untrusted, and may have changed since the sample was taken.
 */
#pragma once

#include "runtimes/runtimes.h"
#include "unwind/walk.h"

/* A file that holds a runtime. */
struct runtime_file {
	const struct runtime_type *type;
	bool is_supported;
	uint64_t symbol_offset; /* of type->symbol, as the file's first mapping of code counts */
	uint64_t other_symbol;	/* for examine() to set: how far a second one lies from that */
	uint64_t found_at;
	const char *advice; /* given when its process is sampled; a constant, or NULL */
};

/* One runtime in one process. */
struct runtime {
	struct runtimes *runtimes;
	struct tracked_process *process;
	struct runtime *next; /* in the same process */
	struct runtime_file file;
	uint64_t symbol; /* where type->symbol is in the process */
	uint64_t advised_in;
	int read_error;	     /* an errno value, once its memory can be read no more */
	size_t cached_bytes; /* what type->forget() would free */
	void *state;	     /* the type's */
};

enum runtime_step { RUNTIME_NOT_MINE, RUNTIME_MOVED, RUNTIME_STOPPED };

/* Any member but the first may be left out. */
struct runtime_type {
	/* Globs, up to a NULL. A file with such a name is examined as soon as it is mapped. */
	const char *const *file_names;
	/*
	 * What the file must export. With `is_embedded`, it is sought in every file that has
	 * frames.
	 */
	const char *symbol;
	bool is_embedded;
	/* For a runtime that exports nothing: this takes the symbol's place. */
	bool (*recognise)(const struct elf_file *elf);

	const char *advice;	   /* for struct runtime_file, unless examine() has its own */
	const char *map_advice;	   /* given if its generated code ends up without names */
	const char *stub_names;	   /* how its map begins the names of code without a frame */
	bool keeps_frame_pointers; /* in all the code that it generates */
	bool has_chain;

	/* Returns whether this version is supported. It may set the advice. */
	bool (*examine)(struct runtimes *runtimes, struct mapped_file *file,
			const struct elf_file *elf);
	/* In generated code: takes the frames that are its own, as unwind/walk.h says. */
	enum runtime_step (*step)(struct runtime *runtime, struct walk *walk);
	/*
	 * After a walk: whether all that step() assumed still holds. If not, the walk is repeated.
	 */
	bool (*confirm)(struct runtime *runtime);
	/* Frees the state. Steps may follow. */
	void (*forget)(struct runtime *runtime);
};

extern const struct runtime_type cpython_runtime, go_runtime, hotspot_runtime;
/* For generated code that no other claims. Every process that has such code has this runtime. */
extern const struct runtime_type any_jit_runtime;
/* Runtimes that are only recognised, up to one without file names. */
extern const struct runtime_type other_runtimes[];

/* The frame with these names in a module of that path. Its address is 0. */
uint32_t runtime_frame(struct segment *segment, const char *module, const struct resolved *names);
/* See runtimes_patience(). */
void runtimes_note_new_code(struct runtimes *runtimes);
