// SPDX-License-Identifier: GPL-2.0-only
/*
 * Perf reports on threads, and its samples carry only their ids. This keeps what the module would
 * have put in each record, and writes the map and process records.
 */
#pragma once

#include "source/perf_events.h"
#include "source/perf_files.h"

struct perf_thread {
	char comm[COMM_SIZE];
	bool has_name, has_exited;
	uint32_t event_owner; /* see perf_tasks_is_repeat() */
};

struct perf_process {
	uint32_t pid, ppid, inner_pid, exec_id;
	uint64_t start_time, exit_time;
	uint64_t learned_at; /* when /proc was last asked about it, or 0 */
	char comm[COMM_SIZE];
	bool has_command;
	bool has_jit;
	bool is_stale;	       /* records have been lost since its threads were listed */
	uint64_t introduce_at; /* the first sample from then on calls perf_tasks_introduce() */
	struct map threads;
	size_t live_threads;
	VEC(struct ringprof_range) code; /* its files' mappings, for perf_tasks_is_mapped() */
	uint64_t code_seen_at, cpu_time_then;
};

/* The owner sets the first three members; the rest start zeroed. */
struct perf_tasks {
	const struct sample_source *source;
	struct perf_files *files;
	struct opener *opener;
	struct map by_pid;
	struct number_list listed; /* the processes that a round of replays goes through */
};

void perf_tasks_deinit(struct perf_tasks *tasks);

/* Asks /proc about a process that is new here. */
struct perf_process *perf_tasks_find(struct perf_tasks *tasks, uint32_t pid);
/* Fills in a record's header, except for its type, flags, size and cgroup. */
void perf_tasks_identify(struct perf_tasks *tasks, struct perf_process *process,
			 const struct perf_origin *origin, struct ringprof_record *record);
/*
 * A thread may have its own events and inherited ones, which report the same things. Only the set
 * that is seen first counts. A set is known by the thread that it was opened on.
 */
bool perf_tasks_is_repeat(struct perf_tasks *tasks, const struct perf_origin *origin,
			  uint32_t attached_to);

/* Translates a map, name, fork or exit record, and ignores any other. */
void perf_tasks_take(struct perf_tasks *tasks, const struct perf_event_header *header,
		     const struct perf_origin *origin, unsigned int cpu, struct record_sink *sink);
/* Before a program's first sample: adds its inner pid, and its command line if that is missing. */
void perf_tasks_introduce(struct perf_tasks *tasks, struct perf_process *process,
			  const struct perf_origin *origin, struct record_sink *sink);

/* Appends the records of the first followed process from `id` on, and returns its pid or 0. */
uint32_t perf_tasks_replay(struct perf_tasks *tasks, uint32_t id, struct bytes *records);
/* As is_mapped in struct sample_source. */
bool perf_tasks_is_mapped(struct perf_tasks *tasks, struct ringprof_range range);
void perf_tasks_mark_stale(struct perf_tasks *tasks);
/* Forgets the processes that exited before that time. */
void perf_tasks_sweep(struct perf_tasks *tasks, uint64_t before);
