// SPDX-License-Identifier: GPL-2.0-only
/*
 * Where samples come from. Every source delivers the records of uapi/ringprof.h, so that nothing
 * above this folder needs to know which one it has.
 */
#pragma once

#include "base/error.h"
#include "privsep/broker_client.h"
#include "profile/profile.h"
#include "source/settings.h"
#include "uapi/ringprof.h"

struct record_sink {
	/*
	 * The record lasts until this returns. One from the module's rings has passed
	 * record_is_valid(); replays, snapshots and what the perf source builds are taken as
	 * written.
	 */
	void (*take)(struct record_sink *sink, unsigned int cpu,
		     const struct ringprof_record *record);
	/* Map or process records were lost at this point, so what is known may be out of date. */
	void (*mark_stale)(struct record_sink *sink);
	uint64_t *tallies; /* by enum tally: the source adds what it lost */
};

struct kernel_symbol {
	const char *name;
	const char *module; /* NULL for the core kernel */
	uint32_t offset;
	uint32_t size; /* 0 if unknown */
};

/* The records of one process, which the next drain will also deliver. */
struct replayed {
	uint32_t id;
	const uint8_t *records; /* valid until the next replay or drain */
	size_t size;
};

struct sample_source {
	const char *name;
	const struct source_settings *settings;
	int fd; /* readable when a drain is urgent */
	uint32_t cpus;
	uint32_t command_pid;	/* or 0 */
	bool follows_processes; /* only the command, the named processes and their descendants */
	uint64_t kernel_anchor; /* see struct module */
	/* Unless 0, stacks have no known top: a copy stops near this size, or at a missing page. */
	uint32_t fixed_copy_size;
	bool takes_recipes;
	bool misses_shared_files; /* an SDK client must keep its memfd open for the reader */
	const char *warning;	  /* for the profile, or NULL */

	/* The time is CLOCK_MONOTONIC's, as records have it. */
	uint64_t (*now)(struct sample_source *source);
	bool (*start)(struct sample_source *source, struct error *error);
	void (*stop)(struct sample_source *source);
	/*
	 * Delivers all that has happened up to the time that it returns, in time order. Only the
	 * timer's samples may come early, and never before another sort of record of their process.
	 */
	uint64_t (*drain)(struct sample_source *source, struct record_sink *sink);
	/* Describes the first followed process from `id` on. False if there is none. */
	bool (*replay)(struct sample_source *source, uint32_t id, struct replayed *replayed);
	/* A descriptor for a map record's file, or a negative errno value. `path` has PATH_MAX. */
	int (*open_hold)(struct sample_source *source, uint64_t hold, enum ringprof_file_action how,
			 char *path);
	void (*drop_hold)(struct sample_source *source, uint64_t hold);
	/* No record tells of an unmapping. False if that process has no file's code left there. */
	bool (*is_mapped)(struct sample_source *source, struct ringprof_range range);
	/* A descriptor for the 32-bit vdso, or a negative errno value. May be NULL. */
	int (*open_32bit_vdso)(struct sample_source *source);
	/* The texts last until the next call. */
	bool (*name_kernel)(struct sample_source *source, uint64_t address,
			    struct kernel_symbol *symbol);
	void (*destroy)(struct sample_source *source);

	/*
	 * One of the module's ioctls: 0, or a negative errno value. Perf events have IGNORE,
	 * SWITCH, LOST and some of EVENT_EXT, and give -ENODEV for the rest.
	 */
	int (*control)(struct sample_source *source, unsigned long request, void *argument);
	/*
	 * Queues a batch of threads from `*id` on for the next drain. `*id` is 0 after the last.
	 * Only the module has this.
	 */
	bool (*snapshot)(struct sample_source *source, enum ringprof_snapshot_kind kind,
			 uint32_t *id);
};

struct source_request {
	const struct source_settings *settings;
	struct child *broker;
	uint32_t command_pid;	   /* or 0 */
	const char *module_option; /* an option in use that only the module can serve, or NULL */
	bool has_bursts;	   /* records may come much faster than the timer's */
	bool wants_markers;

	/* source_create() fills in the rest. */
	uint32_t ring_size;	 /* a power of two */
	struct number_list pids; /* the process trees to follow; none for the whole system */
	int cgroup_fd;		 /* or -1 */
};

/*
 * Map and process records flow from now on, and samples from start() on. `unavailable` is set when
 * the failure is not the request's, so that another source might do.
 */
struct sample_source *module_source_create(const struct source_request *request, bool *unavailable,
					   struct error *error);

struct sample_source *perf_source_create(const struct source_request *request, struct error *error);

/* The one that the settings name, or the best that can be had. */
struct sample_source *source_create(struct source_request request, struct error *error);

/* Each CPU's ring when the user names no size. Events come in bursts, and get a larger one. */
uint32_t source_default_ring_size(uint64_t cpus, uint64_t memory, bool for_events);

static inline enum ringprof_unwind source_unwind(enum unwind_mode mode)
{
	return mode == UNWIND_DWARF ? RINGPROF_UNWIND_COPY :
	       mode == UNWIND_FP    ? RINGPROF_UNWIND_FP :
				      RINGPROF_UNWIND_NONE;
}
