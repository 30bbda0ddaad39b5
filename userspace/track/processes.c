// SPDX-License-Identifier: GPL-2.0-only
#include "track/processes.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "privsep/broker_server.h"

/* A process goes on running in the kernel for a moment after its exit record. */
#define EXIT_GRACE (500 * NS_PER_MS)
#define FIRST_REPLAY_INTERVAL (250 * NS_PER_MS)
#define LONGEST_REPLAY_INTERVAL (16 * NS_PER_S)

enum {
	KNOWN_THREADS = 8192,
	IDENTITY_OFFSET = offsetof(struct ringprof_record, start_time),
	IDENTITY_SIZE = sizeof(struct ringprof_record) - IDENTITY_OFFSET,
};

/* A cache, by tid, of what the start of a record came to in the open segment. */
struct known_thread {
	uint8_t identity[IDENTITY_SIZE];
	uint32_t thread; /* plus one */
};

void tasks_init(struct tasks *tasks, struct capture *capture, struct files *files)
{
	*tasks = (struct tasks){
		.capture = capture,
		.files = files,
		.generated.is_jit = true,
		.threads = alloc_zeroed(KNOWN_THREADS, sizeof(struct known_thread)),
	};
}

static void set_alive(struct tasks *tasks, struct task *task, bool alive)
{
	tasks->alive += (size_t)alive - task->is_alive;
	task->is_alive = alive;
}

static void clear_mappings(struct tasks *tasks, struct task *task)
{
	address_space_clear(&task->space, files_count_mapping, tasks->files);
	task->maps_remote_files = false;
}

static void release_program(struct tasks *tasks, struct task *task)
{
	clear_mappings(tasks, task);
	if (task->jit)
		jit_frames_complete(task->jit, tasks->capture);
	jit_frames_release(task->jit);
	task->jit = NULL;
}

static void destroy_task(struct tasks *tasks, struct task *task)
{
	if (task->program)
		tasks->end_program(tasks->end_context, task, tasks->capture->now);
	release_program(tasks, task);
	free(task->command);
	free(task);
}

void tasks_deinit(struct tasks *tasks)
{
	map_for_each(slot, &tasks->by_id)
		destroy_task(tasks, slot->pointer);
	map_deinit(&tasks->by_id);
	map_deinit(&tasks->cgroups);
	free(tasks->threads);
}

/* Adds the task to the open segment, or brings its entry up to date. */
static uint32_t publish(struct tasks *tasks, struct task *task)
{
	struct profile *profile = &tasks->capture->profile;
	uint64_t epoch = tasks->capture->epoch;
	struct process process = {
		.origin = tasks->capture->origin,
		.pid = task->identity.pid,
		.start = task->identity.start_time + epoch,
		.exec_time = task->exec_time ? task->exec_time + epoch : 0,
		.end = task->exit_time ? task->exit_time + epoch : 0,
		.ppid = task->ppid,
		.name = task->identity.id ? profile_add_text(profile, task->identity.comm,
							     sizeof(task->identity.comm)) :
					    profile_add_string(profile, "swapper"),
		.command = profile_add_string(profile, task->command ? task->command : ""),
	};

	task->process = profile_add_process(profile, process) + 1;
	return task->process - 1;
}

static void end_program(struct tasks *tasks, struct task *task, uint64_t time)
{
	if (task->program)
		tasks->end_program(tasks->end_context, task, time);
	if (!task->exit_time) {
		task->exit_time = time;
		if (task->process)
			publish(tasks, task);
	}
	release_program(tasks, task);
}

/* The record is of a later program in the same process, or of a later process with the same id. */
static void succeed(struct tasks *tasks, struct task *task, const struct ringprof_record *record)
{
	struct task next = { .identity = *record };

	end_program(tasks, task, record->time);
	if (task->identity.start_time == record->start_time) {
		next.ppid = task->ppid;
		next.inner_pid = task->inner_pid;
		next.is_alive = task->is_alive;
		next.exec_time = record->time;
	} else {
		set_alive(tasks, task, false);
	}
	free(task->command);
	*task = next;
}

struct task *tasks_find(struct tasks *tasks, const struct ringprof_record *record)
{
	struct task *task = map_get_pointer(&tasks->by_id, record->id);

	if (!task) {
		task = alloc_zeroed(1, sizeof(*task));
		task->identity = *record;
		map_put_pointer(&tasks->by_id, record->id, task);
	} else if (!task_is_current(task, record) && record->id) {
		const struct ringprof_record *known = &task->identity;

		if (record->start_time > known->start_time ||
		    (record->start_time == known->start_time &&
		     (int32_t)(record->exec_id - known->exec_id) > 0))
			succeed(tasks, task, record);
	}
	task->seen_at = record->time;
	return task;
}

struct jit_frames *task_jit(struct task *task)
{
	if (!task->jit)
		task->jit = jit_frames_create(&task->identity, task->inner_pid, NULL);
	return task->jit;
}

void tasks_take_map(struct tasks *tasks, const struct ringprof_map *map)
{
	struct task *task = tasks_find(tasks, &map->record);
	struct mapping mapping = { .start = map->start,
				   .end = map->end,
				   .file = &tasks->generated };
	struct file *file = NULL;

	if (!task_is_current(task, &map->record) || task->exit_time) {
		tasks->capture->source->drop_hold(tasks->capture->source, map->hold);
		return;
	}
	if (jit_is_dump(map))
		jit_frames_take_dump(task_jit(task), tasks->capture, map);
	else
		file = files_map(tasks->files, map);

	if (file) {
		mapping.file = &file->unwind;
		mapping.bias = map->start - map->offset;
		task->maps_remote_files |= filesystem_is_remote(map->fs_magic);
	} else {
		task->space.has_jit = true;
	}
	address_space_insert(&task->space, mapping, files_count_mapping, tasks->files);
}

static void inherit(struct tasks *tasks, struct task *child, const struct ringprof_process *fork)
{
	struct task *parent = map_get_pointer(&tasks->by_id, fork->forker_id);

	if (!parent || parent == child || parent->identity.exec_id != fork->record.exec_id)
		return;
	release_program(tasks, child);
	address_space_copy(&parent->space, files_count_mapping, tasks->files, &child->space);
	child->maps_remote_files = parent->maps_remote_files;
	if (parent->space.has_jit)
		child->jit = jit_frames_create(&fork->record, fork->inner_pid, task_jit(parent));
	if (parent->command && !child->command)
		child->command = alloc_string(parent->command);
	if (fork->record.flags & RINGPROF_PROCESS_SAMPLED && !parent->process)
		publish(tasks, parent);
}

static void take_command(struct task *task, const struct ringprof_process *process)
{
	size_t length = process->command_size;
	char *command = alloc_zeroed(1, length + 1);

	memcpy(command, process + 1, length);
	while (length && !command[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		if (!command[i])
			command[i] = ' ';
	free(task->command);
	task->command = command;
}

void tasks_take_process(struct tasks *tasks, const struct ringprof_process *process)
{
	const struct ringprof_record *record = &process->record;
	struct task *task = tasks_find(tasks, record);
	bool began = record->type == RINGPROF_RECORD_FORK || record->type == RINGPROF_RECORD_EXEC;

	if (!task_is_current(task, record) || task->exit_time)
		return;
	set_alive(tasks, task, record->type != RINGPROF_RECORD_EXIT);
	task->ppid = task->ppid ? task->ppid : process->ppid;
	task->inner_pid = process->inner_pid;
	if (record->type == RINGPROF_RECORD_EXISTING)
		memcpy(task->identity.comm, record->comm, sizeof(record->comm));
	if (process->command_size && !task->command && !tasks->capture->options->is_private)
		take_command(task, process);

	if (record->type == RINGPROF_RECORD_FORK)
		inherit(tasks, task, process);
	else if (record->type == RINGPROF_RECORD_EXISTING)
		clear_mappings(tasks, task);
	else if (record->type == RINGPROF_RECORD_EXIT)
		end_program(tasks, task, record->time);

	/* One that was there before, or is outside the target, is left out until it is sampled. */
	if (task->process || (began && record->flags & RINGPROF_PROCESS_SAMPLED))
		publish(tasks, task);
}

static string_id cgroup_path(struct tasks *tasks, const struct ringprof_record *record)
{
	enum { ROOT_CGROUP = 1 };
	struct capture *capture = tasks->capture;
	uint64_t known = map_get(&tasks->cgroups, record->cgroup);

	if (known)
		return (string_id)(known - 1);

	struct helper_request request = { .job = HELPER_CGROUP,
					  .pid = record->pid,
					  .address = record->cgroup };
	bool ask = record->cgroup > ROOT_CGROUP && !capture->options->is_private;
	int fd = ask ? helper_ask(&capture->channel, &request, -1) : -1;
	char path[PATH_MAX] = "";

	if (fd < 0 || pread(fd, path, sizeof(path) - 1, 0) <= 0)
		snprintf(path, sizeof(path),
			 record->cgroup <= ROOT_CGROUP ? "/" : "[cgroup %" PRIu64 "]",
			 (uint64_t)record->cgroup);
	if (fd >= 0)
		close(fd);

	string_id id = profile_add_string(&capture->profile, path);

	map_put(&tasks->cgroups, record->cgroup, (uint64_t)id + 1);
	return id;
}

uint32_t tasks_thread(struct tasks *tasks, struct task *task, const struct ringprof_record *record)
{
	struct known_thread *known = &tasks->threads[record->tid % KNOWN_THREADS];
	const uint8_t *identity = (const uint8_t *)record + IDENTITY_OFFSET;

	if (known->thread && !memcmp(known->identity, identity, IDENTITY_SIZE))
		return known->thread - 1;

	struct profile *profile = &tasks->capture->profile;
	struct thread thread = {
		.process = task->process ? task->process - 1 : publish(tasks, task),
		.tid = record->tid,
		.name = profile_add_text(profile, record->comm, sizeof(record->comm)),
		.cgroup = cgroup_path(tasks, record),
	};

	memcpy(known->identity, identity, IDENTITY_SIZE);
	known->thread = profile_add_thread(profile, thread) + 1;
	return known->thread - 1;
}

void tasks_suspect(struct tasks *tasks, struct task *task)
{
	struct sample_source *source = tasks->capture->source;
	struct replayed replayed;

	if (task->exit_time || tasks->capture->now < task->replay_after)
		return;
	if (task->replay_interval < LONGEST_REPLAY_INTERVAL)
		task->replay_interval += task->replay_interval + FIRST_REPLAY_INTERVAL;
	task->replay_after = tasks->capture->now + task->replay_interval;
	source->replay(source, task->identity.id, &replayed);
}

void tasks_distrust(struct tasks *tasks)
{
	map_for_each(slot, &tasks->by_id) {
		struct task *task = slot->pointer;

		clear_mappings(tasks, task);
		set_alive(tasks, task, false);
		task->seen_at = UINT64_MAX;
	}
}

static uint32_t find_mapper(const struct tasks *tasks, const struct file *file)
{
	map_for_each(slot, &tasks->by_id) {
		const struct task *task = slot->pointer;

		vec_for_each(mapping, &task->space.mappings)
			if (mapping->file == &file->unwind)
				return task->identity.id;
	}
	return 0;
}

/* Containers reach one file through many mounts. Ours must be that of a process that still runs. */
static void move_holds(struct tasks *tasks)
{
	vec_for_each(entry, &tasks->files->in_use) {
		struct file *file = *entry;

		if (!file->on_many_mounts || !file->mappings || !file->map.hold)
			continue;
		const struct task *holder = map_get_pointer(&tasks->by_id, file->map.record.id);

		if (!holder || !task_is_current(holder, &file->map.record))
			files_rehold(tasks->files, file, find_mapper(tasks, file));
	}
}

void tasks_sweep(struct tasks *tasks)
{
	uint64_t now = tasks->capture->now;
	VEC(struct task *) gone = { 0 };

	map_for_each(slot, &tasks->by_id) {
		struct task *task = slot->pointer;

		if (task->seen_at > now)
			task->seen_at = now;
		if (!task->is_alive && now - task->seen_at >= EXIT_GRACE)
			vec_push(&gone, task);
	}
	vec_for_each(task, &gone) {
		map_remove(&tasks->by_id, (*task)->identity.id);
		destroy_task(tasks, *task);
	}
	vec_free(&gone);
	move_holds(tasks);
}

void tasks_end_segment(struct tasks *tasks)
{
	map_for_each(slot, &tasks->by_id) {
		struct task *task = slot->pointer;

		if (task->jit)
			jit_frames_complete(task->jit, tasks->capture);
		jit_frames_forget(task->jit);
		task->process = 0;
	}
	map_deinit(&tasks->cgroups);
	memset(tasks->threads, 0, KNOWN_THREADS * sizeof(*tasks->threads));
}
