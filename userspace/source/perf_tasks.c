// SPDX-License-Identifier: GPL-2.0-only
#include "source/perf_tasks.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "privsep/sdk_memfd.h"

#define COMMAND_RETRY_DELAY (100 * NS_PER_MS)
/* Long enough for the questions about all of a process's files. */
#define CODE_LIFETIME (100 * NS_PER_MS)

struct task_record {
	struct perf_event_header header;
	uint32_t pid, ppid, tid, ptid;
};

struct comm_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	char comm[];
};

struct mmap2_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t address, length, offset;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint32_t protection, flags;
	char path[];
};

struct process_record {
	struct ringprof_process process;
	char command[RINGPROF_MAX_COMMAND];
};

static void forget_threads(struct perf_process *process)
{
	map_for_each(slot, &process->threads)
		free(slot->pointer);
	map_deinit(&process->threads);
	process->live_threads = 0;
}

static void destroy_process(struct perf_process *process)
{
	if (!process)
		return;
	forget_threads(process);
	vec_free(&process->code);
	free(process);
}

void perf_tasks_deinit(struct perf_tasks *tasks)
{
	map_for_each(slot, &tasks->by_pid)
		destroy_process(slot->pointer);
	map_deinit(&tasks->by_pid);
	vec_free(&tasks->listed);
}

static struct perf_thread *find_thread(struct perf_process *process, uint32_t tid)
{
	struct perf_thread *thread = map_get_pointer(&process->threads, tid);

	if (!thread) {
		thread = alloc_zeroed(1, sizeof(*thread));
		map_put_pointer(&process->threads, tid, thread);
		process->live_threads++;
	}
	return thread;
}

static void name_thread(struct perf_process *process, uint32_t tid, const char *name)
{
	struct perf_thread *thread = find_thread(process, tid);

	memset(thread->comm, 0, COMM_SIZE);
	memcpy(thread->comm, name, strnlen(name, COMM_SIZE - 1));
	thread->has_name = true;
	if (tid == process->pid)
		memcpy(process->comm, thread->comm, COMM_SIZE);
}

static void end_thread(struct perf_process *process, uint32_t tid)
{
	struct perf_thread *thread = find_thread(process, tid);

	process->live_threads -= !thread->has_exited;
	thread->has_exited = true;
}

static struct perf_process *add_process(struct perf_tasks *tasks, uint32_t pid)
{
	struct perf_process *process = alloc_zeroed(1, sizeof(*process));

	destroy_process(map_get_pointer(&tasks->by_pid, pid));
	map_put_pointer(&tasks->by_pid, pid, process);
	process->pid = pid;
	return process;
}

static void learn_from_proc(struct perf_tasks *tasks, struct perf_process *process)
{
	struct number_list threads = { 0 };
	uint32_t pid = process->pid;
	struct proc_stat stat;

	process->is_stale = false;
	process->learned_at = clock_ns(CLOCK_MONOTONIC);
	if (!proc_read_stat(tasks->opener, pid, &stat)) {
		process->exit_time = clock_ns(CLOCK_MONOTONIC);
		return;
	}
	if (!process->threads.count) {
		process->ppid = stat.ppid;
		process->start_time = stat.start_time;
	}
	forget_threads(process);
	name_thread(process, pid, stat.comm);
	proc_list(pid, &threads);
	vec_for_each(tid, &threads)
		find_thread(process, *tid);
	vec_free(&threads);
	if (stat.is_zombie)
		end_thread(process, pid);
	if (!process->live_threads)
		process->exit_time = clock_ns(CLOCK_MONOTONIC);
}

struct perf_process *perf_tasks_find(struct perf_tasks *tasks, uint32_t pid)
{
	struct perf_process *process = map_get_pointer(&tasks->by_pid, pid);

	if (process)
		return process;
	process = add_process(tasks, pid);
	if (pid)
		learn_from_proc(tasks, process);
	if (!process->threads.count)
		name_thread(process, pid, pid ? "[exited]" : "swapper");
	return process;
}

void perf_tasks_mark_stale(struct perf_tasks *tasks)
{
	map_for_each(slot, &tasks->by_pid)
		((struct perf_process *)slot->pointer)->is_stale = true;
}

static const char *thread_name(struct perf_tasks *tasks, struct perf_process *process, uint32_t tid)
{
	const struct perf_thread *thread = map_get_pointer(&process->threads, tid);
	struct proc_stat stat;

	if (!thread)
		return process->comm;
	if (!thread->has_name)
		name_thread(process, tid,
			    proc_read_stat(tasks->opener, tid, &stat) ? stat.comm : process->comm);
	return thread->comm;
}

void perf_tasks_identify(struct perf_tasks *tasks, struct perf_process *process,
			 const struct perf_origin *origin, struct ringprof_record *record)
{
	*record = (struct ringprof_record){ .time = origin->time,
					    .start_time = process->start_time,
					    .id = process->pid,
					    .exec_id = process->exec_id,
					    .pid = process->pid,
					    .tid = origin->tid };
	memcpy(record->comm, thread_name(tasks, process, origin->tid), COMM_SIZE);
}

bool perf_tasks_is_repeat(struct perf_tasks *tasks, const struct perf_origin *origin,
			  uint32_t attached_to)
{
	struct perf_process *process = map_get_pointer(&tasks->by_pid, origin->pid);
	struct perf_thread *thread =
		process ? map_get_pointer(&process->threads, origin->tid) : NULL;

	if (!thread)
		return false;
	/* A thread that calls exec takes over the id of its leader, which has exited. */
	if (!thread->event_owner || thread->has_exited)
		thread->event_owner = attached_to;
	return thread->event_owner != attached_to;
}

static struct ringprof_process describe(struct perf_tasks *tasks, struct perf_process *process,
					const struct perf_origin *origin,
					enum ringprof_record_type type)
{
	struct ringprof_process described = { .ppid = process->ppid,
					      .inner_pid = process->inner_pid };

	perf_tasks_identify(tasks, process, origin, &described.record);
	described.record.type = type;
	described.record.size = sizeof(described);
	memcpy(described.record.comm, process->comm, COMM_SIZE);
	return described;
}

/* Adds the user too. The process may have run another program since; then its name differs. */
static void add_command(struct perf_tasks *tasks, struct perf_process *process,
			struct process_record *record)
{
	struct proc_stat stat;

	if (process->has_command)
		return;
	if (proc_read_uid(tasks->opener, process->pid, process->start_time, &record->process.uid))
		record->process.record.flags |= RINGPROF_PROCESS_UID;

	size_t size = proc_read_entry(tasks->opener, record->process.record.tid, "cmdline",
				      record->command, sizeof(record->command));

	if (!size || !proc_read_stat(tasks->opener, process->pid, &stat) ||
	    strcmp(stat.comm, process->comm) != 0)
		return;
	memset(record->command + size, 0, -size % 8);
	process->has_command = true;
	record->process.command_size = (uint32_t)size;
	record->process.record.size += (uint32_t)(size + -size % 8);
}

static uint16_t sampled_flag(const struct perf_tasks *tasks, unsigned int cpu)
{
	return !tasks->source->settings->cgroup &&
			       settings_cover_cpu(tasks->source->settings, cpu) ?
		       RINGPROF_PROCESS_SAMPLED :
		       0;
}

static void take_fork(struct perf_tasks *tasks, const struct task_record *fork, uint64_t time,
		      unsigned int cpu, struct record_sink *sink)
{
	struct perf_process *parent = perf_tasks_find(tasks, fork->ppid);
	char name[COMM_SIZE];

	memcpy(name, thread_name(tasks, parent, fork->ptid), COMM_SIZE);
	if (fork->pid == fork->ppid) {
		struct perf_thread *thread = find_thread(parent, fork->tid);

		parent->live_threads += thread->has_exited;
		*thread = (struct perf_thread){ 0 };
		name_thread(parent, fork->tid, name);
		return;
	}

	/* A child that a replay has already described keeps the start time given there. */
	const struct perf_process *known = map_get_pointer(&tasks->by_pid, fork->pid);
	uint64_t start_time =
		known && known->learned_at > time && known->start_time ? known->start_time : time;
	struct perf_process *child = add_process(tasks, fork->pid);
	struct perf_origin origin = { .pid = fork->pid, .tid = fork->tid, .time = time };

	child->ppid = parent->pid;
	child->exec_id = parent->exec_id;
	child->start_time = start_time;
	child->has_jit = parent->has_jit;
	child->has_command = parent->has_command;
	name_thread(child, fork->tid, name);

	struct ringprof_process record = describe(tasks, child, &origin, RINGPROF_RECORD_FORK);

	record.record.flags = sampled_flag(tasks, cpu);
	record.forker_id = parent->pid;
	sink->take(sink, cpu, &record.record);
}

static void take_exit(struct perf_tasks *tasks, const struct perf_origin *origin,
		      struct record_sink *sink)
{
	struct perf_process *process = map_get_pointer(&tasks->by_pid, origin->pid);

	if (!process || !origin->pid)
		return;
	end_thread(process, origin->tid);
	if (process->live_threads)
		return;

	struct ringprof_process record = describe(tasks, process, origin, RINGPROF_RECORD_EXIT);

	process->exit_time = origin->time;
	sink->take(sink, 0, &record.record);
}

static void take_comm(struct perf_tasks *tasks, const struct comm_record *comm,
		      const struct perf_origin *origin, unsigned int cpu, struct record_sink *sink)
{
	struct perf_process *process = perf_tasks_find(tasks, comm->pid);
	struct process_record record;

	if (!(comm->header.misc & PERF_RECORD_MISC_COMM_EXEC)) {
		name_thread(process, comm->tid, comm->comm);
		return;
	}

	uint32_t event_owner = find_thread(process, comm->tid)->event_owner;

	forget_threads(process);
	name_thread(process, comm->tid, comm->comm);
	find_thread(process, comm->tid)->event_owner = event_owner;
	process->exec_id++;
	process->exit_time = 0;
	process->has_command = process->has_jit = false;
	process->introduce_at = 0;
	record.process = describe(tasks, process, origin, RINGPROF_RECORD_EXEC);
	record.process.record.flags = sampled_flag(tasks, cpu);
	add_command(tasks, process, &record);
	sink->take(sink, cpu, &record.process.record);
}

static struct ringprof_map describe_map(struct perf_tasks *tasks, struct perf_process *process,
					const struct perf_origin *origin,
					const struct proc_mapping *mapping)
{
	struct ringprof_map map = { 0 };

	perf_tasks_identify(tasks, process, origin, &map.record);
	map.record.type = RINGPROF_RECORD_MAP;
	map.record.size = sizeof(map);
	perf_files_describe(tasks->files, mapping, &map);
	if (!map.record.flags && !process->has_jit && strcmp(mapping->path, "[vsyscall]") != 0) {
		process->has_jit = true;
		process->introduce_at = 0;
	}
	return map;
}

static void take_map(struct perf_tasks *tasks, const struct mmap2_record *mmap2,
		     const struct perf_origin *origin, struct record_sink *sink)
{
	struct proc_mapping mapping = { .start = mmap2->address,
					.end = mmap2->address + mmap2->length,
					.offset = mmap2->offset,
					.device = makedev(mmap2->major, mmap2->minor),
					.inode = mmap2->inode,
					.generation = mmap2->generation,
					.path = mmap2->path };

	if (!(mmap2->protection & PROT_EXEC) && !sdk_memfd_has_path(mmap2->path))
		return;

	struct perf_process *process = perf_tasks_find(tasks, origin->pid);
	struct ringprof_map map = describe_map(tasks, process, origin, &mapping);

	process->code_seen_at = 0;
	sink->take(sink, 0, &map.record);
}

void perf_tasks_take(struct perf_tasks *tasks, const struct perf_event_header *header,
		     const struct perf_origin *origin, unsigned int cpu, struct record_sink *sink)
{
	const struct task_record *task = (const void *)header;

	/* Processes outside our pid namespace all have pid 0. */
	if (!task->pid)
		return;
	if (header->type == PERF_RECORD_MMAP2)
		take_map(tasks, (const void *)header, origin, sink);
	else if (header->type == PERF_RECORD_COMM)
		take_comm(tasks, (const void *)header, origin, cpu, sink);
	else if (header->type == PERF_RECORD_FORK)
		take_fork(tasks, task, origin->time, cpu, sink);
	else if (header->type == PERF_RECORD_EXIT)
		take_exit(tasks, origin, sink);
}

void perf_tasks_introduce(struct perf_tasks *tasks, struct perf_process *process,
			  const struct perf_origin *origin, struct record_sink *sink)
{
	struct process_record record;

	process->introduce_at = UINT64_MAX;
	if (process->exit_time || !process->pid)
		return;
	/* A JIT names its map by the pid that it sees. */
	if (process->has_jit && !process->inner_pid)
		process->inner_pid = proc_read_inner_pid(tasks->opener, process->pid);
	record.process = describe(tasks, process, origin, RINGPROF_RECORD_EXEC);
	add_command(tasks, process, &record);
	sink->take(sink, 0, &record.process.record);
	/* The process may be in the middle of its exec, or have renamed itself since the sample. */
	if (!process->has_command)
		process->introduce_at = origin->time + COMMAND_RETRY_DELAY;
}

static int compare_ids(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static uint32_t next_followed(struct perf_tasks *tasks, uint32_t id)
{
	if (id <= 1 && !tasks->source->follows_processes) {
		proc_list(0, &tasks->listed);
	} else if (id <= 1) {
		tasks->listed.count = 0;
		map_for_each(slot, &tasks->by_pid)
			vec_push(&tasks->listed, (uint32_t)slot->key);
		vec_sort(&tasks->listed, compare_ids);
	}
	if (map_get(&tasks->by_pid, id))
		return id;
	vec_for_each(pid, &tasks->listed)
		if (*pid >= id)
			return *pid;
	return 0;
}

/* A leader that has exited has no mappings, so others are tried. `tid` says whose they are. */
static char *read_maps(struct perf_tasks *tasks, const struct perf_process *process, uint32_t *tid)
{
	char *text = proc_read_maps(tasks->opener, *tid = process->pid);

	map_for_each(slot, &process->threads) {
		if (*text || slot->key == process->pid ||
		    ((struct perf_thread *)slot->pointer)->has_exited)
			continue;
		free(text);
		text = proc_read_maps(tasks->opener, *tid = (uint32_t)slot->key);
	}
	return text;
}

uint32_t perf_tasks_replay(struct perf_tasks *tasks, uint32_t id, struct bytes *records)
{
	uint32_t pid = next_followed(tasks, id);
	struct perf_process *process = pid ? perf_tasks_find(tasks, pid) : NULL;
	struct perf_origin origin = { .pid = pid, .time = clock_ns(CLOCK_MONOTONIC) };
	struct process_record record;
	struct proc_mapping mapping;

	if (process && process->is_stale && !process->exit_time)
		learn_from_proc(tasks, process);
	if (!process || process->exit_time)
		return pid;

	char *maps = read_maps(tasks, process, &origin.tid);

	if (*maps) {
		record.process = describe(tasks, process, &origin, RINGPROF_RECORD_EXISTING);
		add_command(tasks, process, &record);
		vec_append(records, &record, record.process.record.size);
	}
	for (char *text = maps; proc_next_mapping(&text, &mapping);) {
		struct ringprof_map map = describe_map(tasks, process, &origin, &mapping);

		vec_append(records, &map, sizeof(map));
	}
	free(maps);
	return pid;
}

/* Reading the mappings is costly, and a process that has not run since cannot have changed them. */
bool perf_tasks_is_mapped(struct perf_tasks *tasks, struct ringprof_range range)
{
	struct perf_process *process = perf_tasks_find(tasks, range.id);
	struct proc_mapping mapping;
	clockid_t clock;
	uint32_t tid;

	if (clock_ns(CLOCK_MONOTONIC) - process->code_seen_at > CODE_LIFETIME &&
	    !clock_getcpuclockid((pid_t)range.id, &clock) &&
	    clock_ns(clock) != process->cpu_time_then) {
		process->cpu_time_then = clock_ns(clock);
		process->code.count = 0;

		char *maps = read_maps(tasks, process, &tid);

		for (char *text = maps; proc_next_mapping(&text, &mapping);)
			if (mapping.inode)
				vec_push(&process->code,
					 (struct ringprof_range){ .start = mapping.start,
								  .end = mapping.end });
		free(maps);
		process->code_seen_at = clock_ns(CLOCK_MONOTONIC);
	}
	vec_for_each(code, &process->code)
		if (code->start < range.end && range.start < code->end)
			return true;
	/* Mappings that cannot be read may all be there. */
	return !process->code.count;
}

static void sweep_threads(struct perf_process *process)
{
	map_for_each(slot, &process->threads) {
		while (slot->pointer && ((struct perf_thread *)slot->pointer)->has_exited &&
		       slot->key != process->pid)
			free(map_remove(&process->threads, slot->key));
	}
}

void perf_tasks_sweep(struct perf_tasks *tasks, uint64_t before)
{
	map_for_each(slot, &tasks->by_pid) {
		struct perf_process *process;

		while ((process = slot->pointer) && process->exit_time &&
		       process->exit_time < before)
			destroy_process(map_remove(&tasks->by_pid, slot->key));
		if (process && process->threads.count > process->live_threads)
			sweep_threads(process);
	}
}
