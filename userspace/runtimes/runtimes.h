// SPDX-License-Identifier: GPL-2.0-only
/* Unwinds user stacks with the help of the language runtimes that their processes have loaded. */
#pragma once

#include "runtimes/chains.h"
#include "track/user_frames.h"

enum { RUNTIMES_MAX_CACHED = 32 << 20 };

struct runtimes {
	struct user_frames user; /* first, so that its host's address is that of the whole */
	struct runtime_observer observer;
	struct processes *processes;
	struct segment *segment;
	uint64_t files_found; /* how many have turned out to be a runtime's */
	VEC(struct runtime *) all;
	struct chains chains;
	struct cached_page *pages;	/* see memory.h; NULL until one is read */
	uint64_t read_round, read_time; /* how long that round has waited for memory */
	struct map paused_until;	/* by user: when their memory may be read again */
	uint64_t new_code_at;
	struct tracked_process *process; /* whose stack is being unwound; may be NULL */
};

void runtimes_init(struct runtimes *runtimes, struct processes *processes);
void runtimes_deinit(struct runtimes *runtimes);

size_t runtimes_unwind_in_runtime(struct runtimes *runtimes, const struct ringprof_sample *sample,
				  const struct address_space *space, const struct user_stack *stack,
				  uint32_t *frames_end, enum stack_end *end);

/* It changes when a file is found to be a runtime's, which any process may have mapped. Never 0. */
static inline uint64_t runtimes_version(const struct runtimes *runtimes)
{
	return runtimes->files_found + 1;
}

/* Whether the process is known to have mapped no runtime's file. */
static inline bool runtimes_has_none(const struct runtimes *runtimes,
				     const struct tracked_process *process)
{
	return process && !process->maps_runtime &&
	       process->runtimes_version == runtimes_version(runtimes);
}

/*
 * As unwind(), after user_frames_host(). `process` is NULL if it has gone on to another program.
 * For a sample with a chain the stack must have frame_sps, which then match the frames that come
 * back.
 */
static inline size_t runtimes_unwind(struct runtimes *runtimes, struct tracked_process *process,
				     const struct ringprof_sample *sample,
				     const struct address_space *space,
				     const struct user_stack *stack, uint32_t *frames_end,
				     enum stack_end *end)
{
	runtimes->process = process;
	if (space->has_jit || (runtimes->files_found && !runtimes_has_none(runtimes, process)))
		return runtimes_unwind_in_runtime(runtimes, sample, space, stack, frames_end, end);
	return unwind(&runtimes->user.host, space, stack, frames_end, end);
}

/* For a sample that will be unwound after later ones, which may depend on it. */
void runtimes_note_postponed(struct runtimes *runtimes, const struct ringprof_sample *sample);
/* Between records: forgets what has been read of all processes, if that has grown too large. */
void runtimes_trim(struct runtimes *runtimes);

/*
 * Nanoseconds until the rings had better be drained again. New code can be looked up in a process
 * only until that exits or replaces it, and one that has lately had some is likely to have more.
 */
static inline uint64_t runtimes_patience(const struct runtimes *runtimes)
{
	return (runtimes->segment->now - runtimes->new_code_at) / 8;
}
