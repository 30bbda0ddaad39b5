// SPDX-License-Identifier: GPL-2.0-only
/* The processes that are being recorded, each with the address space of its present program. */
#pragma once

#include "track/jit_frames.h"
#include "track/mapped_files.h"

struct tracked_process {
	struct ringprof_record identity; /* the start of one of its records */
	uint32_t ppid, inner_pid;
	uint64_t exec_time;
	char *command;

	struct address_space space;
	bool maps_remote_files;
	struct jit_frames *jit;	   /* NULL until needed */
	struct sdk_client *client; /* NULL unless it shares memory with the recorder */

	uint32_t index; /* its index in the open segment plus one, or 0 */
	bool is_alive;	/* announced, and not known to have exited */
	uint64_t exit_time, seen_at;
	uint64_t replay_after, replay_interval;
};

struct processes {
	struct segment *segment;
	struct files *files;
	struct map by_id;
	size_t alive;
	struct unwind_file generated; /* what all mappings without a program file point to */
	struct map cgroups; /* from an id to its path's string in the open segment, plus one */
	struct known_thread *threads;

	/* Told of a task with a `program`, while its mappings are still there. */
	void (*end_program)(void *context, struct tracked_process *process, uint64_t time);
	void *end_context;
};

void processes_init(struct processes *processes, struct segment *segment, struct files *files);
void processes_deinit(struct processes *processes);

/* The task that a record is about, which may be new. */
struct tracked_process *processes_find(struct processes *processes,
				       const struct ringprof_record *record);
/* False for a straggler from a program that the task no longer runs. */
static inline bool process_is_current(const struct tracked_process *process,
				      const struct ringprof_record *record)
{
	return process->identity.start_time == record->start_time &&
	       process->identity.exec_id == record->exec_id;
}

void processes_take_map(struct processes *processes, const struct ringprof_map *map);
void processes_take_notice(struct processes *processes, const struct ringprof_process *notice);
/* The record's thread in the open segment. */
uint32_t processes_thread(struct processes *processes, struct tracked_process *process,
			  const struct ringprof_record *record);
struct jit_frames *process_jit(struct tracked_process *process);

/* Asks the source for the task's mappings again, but ever less often. */
void processes_request_replay(struct processes *processes, struct tracked_process *process);
/* Records were lost: nothing is known of any task until it is replayed. */
void processes_mark_stale(struct processes *processes);
/* Forgets tasks that have exited, and moves holds off the mounts that only they were using. */
void processes_sweep(struct processes *processes);
void processes_end_segment(struct processes *processes);
