// SPDX-License-Identifier: GPL-2.0-only
/* The processes that are being recorded, each with the address space of its present program. */
#pragma once

#include "track/jit_frames.h"
#include "track/mapped_files.h"

struct tracked_process {
	struct ringprof_record identity; /* the header of one of its records */
	uint32_t ppid, inner_pid;
	uint32_t uid;  /* the effective one as the kernel last told it, or UINT32_MAX */
	bool is_named; /* it is known to be the command, a -p, or a descendant of one */
	uint64_t exec_time;
	char *command;

	struct address_space space;
	bool maps_remote_files, maps_runtime;
	struct jit_frames *jit;	   /* NULL until needed */
	struct runtime *runtimes;  /* a list of those that it has loaded */
	uint64_t runtimes_version; /* for which the list was made; 0 once it may lack one */
	/* NULL unless it uses the SDK. The collector ends the client before the program ends. */
	struct sdk_client *client;

	uint64_t listed_in; /* the number of the last segment that lists it */
	uint32_t index;	    /* in that segment */
	bool is_alive;	    /* a process record has announced it, and none its exit */
	uint64_t exit_time, seen_at;
	uint64_t replay_after, replay_interval;
};

/* Told of what may be a runtime's. */
struct runtime_observer {
	/* When it is mapped, and again with `is_used` when a frame is made in it. */
	void (*see_file)(struct runtime_observer *observer, struct mapped_file *file,
			 const struct ringprof_record *record, bool is_used);
	void (*end_program)(struct runtime_observer *observer, struct tracked_process *process);
};

struct processes {
	struct runtime_observer *observer;
	struct segment *segment;
	struct files *files;
	struct map by_id;
	size_t alive;
	uint64_t holds_checked_at;
	struct unwind_file generated; /* what all mappings without a program file point to */
};

void processes_init(struct processes *processes, struct segment *segment, struct files *files);
void processes_deinit(struct processes *processes);

/* The process that a record is about. It is added if it is new, and replaced if superseded. */
struct tracked_process *processes_find(struct processes *processes,
				       const struct ringprof_record *record);

/* Whether the record is from the program that the process runs now, and not from an earlier one. */
static inline bool process_is_current(const struct tracked_process *process,
				      const struct ringprof_record *record)
{
	return process->identity.start_time == record->start_time &&
	       process->identity.exec_id == record->exec_id;
}

/* Whether the record is from a later program in the process, or a later process with its id. */
bool process_is_superseded(const struct tracked_process *process,
			   const struct ringprof_record *record);
/* Whether the next sweep will forget it. */
bool process_has_expired(const struct tracked_process *process, uint64_t now);
/* Whether it is among the named targets, which the whole system is not. It may be NULL. */
bool process_is_target(const struct processes *processes, const struct tracked_process *process);
/* Whether -t and -u let the record's sample or event through. */
bool processes_want(struct processes *processes, const struct ringprof_record *record);
struct jit_frames *process_jit(struct tracked_process *process);

void processes_take_map(struct processes *processes, const struct ringprof_map *map);
/* Takes the record of a fork, an exec, an exit, or a process that was already running. */
void processes_take_notice(struct processes *processes, const struct ringprof_process *notice);
/* The record's thread in the open segment. */
uint32_t processes_thread(struct processes *processes, struct tracked_process *process,
			  const struct ringprof_record *record);

/* Whether the open segment has had a record of that thread in the record's process. */
bool processes_know_thread(struct processes *processes, const struct ringprof_record *record,
			   uint32_t tid);

/* Asks the source for the process's mappings again, but less often each time. */
void processes_request_replay(struct processes *processes, struct tracked_process *process);
/* Records were lost: nothing is known of any process until it is replayed. */
void processes_mark_stale(struct processes *processes);
/* Forgets processes that have exited, and ends or moves the holds that no mapping needs. */
void processes_sweep(struct processes *processes);
/* Before a segment ends: names what can still be named of generated code. */
void processes_complete_names(struct processes *processes);
