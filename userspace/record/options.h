// SPDX-License-Identifier: GPL-2.0-only
/* What to record, and how. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/parse.h"

enum unwind_mode { UNWIND_DWARF, UNWIND_FP, UNWIND_NONE };
enum source_choice { SOURCE_BEST, SOURCE_MODULE, SOURCE_PERF };

enum {
	RECORD_DEFAULT_FREQUENCY = 1000,
	RECORD_MAX_FREQUENCY = 20000,
	RECORD_MIN_STACK_SIZE = 4 << 10,
	RECORD_DEFAULT_STACK_SIZE = 256 << 10,
	RECORD_MAX_STACK_SIZE = 1 << 20,
	RECORD_MIN_BUFFER = 64 << 10,
	RECORD_MAX_BUFFER = 256 << 20,
};

/* What one -e names. */
struct event_choice {
	char *name;	 /* "sched:*", "kprobe:vfs_read", "page-faults" */
	uint64_t period; /* 0 for the default */
	bool has_unwind;
	enum unwind_mode unwind;
};

struct record_options {
	const char *output; /* "-" for standard output */
	char **command;	    /* NULL, or arguments that end with NULL */
	const char *user;   /* to run the command as, or NULL */
	uint64_t duration;  /* nanoseconds; 0 for no limit */

	bool whole_system;
	struct number_list pids, cpus;
	const char *cgroup;

	enum source_choice source;
	enum unwind_mode unwind;
	uint32_t frequency;
	uint32_t stack_size;  /* 0 for the default */
	uint32_t buffer_size; /* 0 for the default */
	bool tables_only;     /* no lines and no inlined functions */
	bool is_private;      /* no command lines, host name or directory names */
	bool counters, logs;
	bool is_live;  /* events are printed as they are written, so each should have its names */
	char *markers; /* globs, separated by commas, or NULL */
	bool calls;
	uint32_t max_depth;    /* of calls; 0 for no limit */
	uint64_t min_duration; /* nanoseconds, of a system call or a traced call */

	bool off_cpu, off_cpu_wakers;
	uint64_t min_wait;    /* nanoseconds; shorter waits are only summed */
	VEC(char *) syscalls; /* globs; none to record no calls */
	VEC(struct event_choice) events;
	bool every_thread;    /* ends with the stack of each, as events of KIND_THREAD */
	uint32_t ignored_pid; /* one more process that belongs to the recorder, or 0 */

	/* Times are nanoseconds, and 0 turns each off. */
	uint64_t last;	       /* keep this much in memory, and write it on request */
	uint64_t stall;	       /* a heartbeat or system call this slow is such a request */
	uint64_t rotate;       /* start a new file this often */
	uint32_t keep;	       /* delete all but this many of those files */
	const char *on_rotate; /* a shell command to give each to, or NULL */
	bool paused;	       /* at the start */
	char *tags;	       /* as in struct origin, or NULL */
	const char *host;      /* replaces the machine's name, unless NULL */
};

static inline bool options_cover_cpu(const struct record_options *options, uint32_t cpu)
{
	vec_for_each(chosen, &options->cpus)
		if (*chosen == cpu)
			return true;
	return !options->cpus.count;
}

/* The first option that asks the module for more than the timer's samples, or NULL. */
static inline const char *options_first_event(const struct record_options *options)
{
	return options->off_cpu	       ? "--off-cpu" :
	       options->syscalls.count ? "--syscalls" :
	       options->events.count   ? "-e" :
	       options->every_thread   ? "'ringprof stacks'" :
					 NULL;
}

/* Whether only the command, the named processes and their descendants are recorded. */
static inline bool options_follow_processes(const struct record_options *options)
{
	return !options->whole_system &&
	       (options->pids.count || (options->command && !options->cgroup));
}

static inline bool options_follow_command(const struct record_options *options)
{
	return options->command && options_follow_processes(options);
}
