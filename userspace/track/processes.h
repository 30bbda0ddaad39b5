// SPDX-License-Identifier: GPL-2.0-only
/* The processes that are being recorded, each with the address space of its present program. */
#pragma once

#include "track/jit_frames.h"
#include "track/mapped_files.h"

struct task {
	struct ringprof_record identity; /* the start of one of its records */
	uint32_t ppid, inner_pid;
	uint64_t exec_time;
	char *command;

	struct address_space space;
	bool maps_remote_files;
	struct jit_frames *jit;	 /* NULL until needed */
	struct program *program; /* NULL unless it shares memory with the recorder */

	uint32_t process; /* its index in the open segment plus one, or 0 */
	bool is_alive;	  /* announced, and not known to have exited */
	uint64_t exit_time, seen_at;
	uint64_t replay_after, replay_interval;
};

struct tasks {
	struct capture *capture;
	struct files *files;
	struct map by_id;
	size_t alive;
	struct unwind_file generated; /* what all mappings without a program file point to */
	struct map cgroups; /* from an id to its path's string in the open segment, plus one */
	struct known_thread *threads;

	/* Told of a task with a `program`, while its mappings are still there. */
	void (*end_program)(void *context, struct task *task, uint64_t time);
	void *end_context;
};

void tasks_init(struct tasks *tasks, struct capture *capture, struct files *files);
void tasks_deinit(struct tasks *tasks);

/* The task that a record is about, which may be new. */
struct task *tasks_find(struct tasks *tasks, const struct ringprof_record *record);
/* False for a straggler from a program that the task no longer runs. */
static inline bool task_is_current(const struct task *task, const struct ringprof_record *record)
{
	return task->identity.start_time == record->start_time &&
	       task->identity.exec_id == record->exec_id;
}

void tasks_take_map(struct tasks *tasks, const struct ringprof_map *map);
void tasks_take_process(struct tasks *tasks, const struct ringprof_process *process);
/* The record's thread in the open segment. */
uint32_t tasks_thread(struct tasks *tasks, struct task *task, const struct ringprof_record *record);
struct jit_frames *task_jit(struct task *task);

/* Asks the source for the task's mappings again, but ever less often. */
void tasks_suspect(struct tasks *tasks, struct task *task);
/* Records were lost: nothing is known of any task until it is replayed. */
void tasks_distrust(struct tasks *tasks);
/* Forgets tasks that have exited, and moves holds off the mounts that only they were using. */
void tasks_sweep(struct tasks *tasks);
void tasks_end_segment(struct tasks *tasks);
