// SPDX-License-Identifier: GPL-2.0-only
#include "track/processes.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "track/moved_text.h"
#include "track/redact.h"

/* A process goes on running in the kernel for a moment after its exit record. */
#define EXIT_DELAY (500 * NS_PER_MS)
#define HOLD_CHECK_INTERVAL (2 * NS_PER_S)
#define FIRST_REPLAY_INTERVAL (250 * NS_PER_MS)
#define LONGEST_REPLAY_INTERVAL (16 * NS_PER_S)

enum {
	IDENTITY_OFFSET = offsetof(struct ringprof_record, start_time),
	IDENTITY_SIZE = sizeof(struct ringprof_record) - IDENTITY_OFFSET,
	MAX_ANCESTORS = 64,
};

/* What the segment's cache has for a tid: the header of its last record, and its thread then. */
struct known_thread {
	uint8_t identity[IDENTITY_SIZE];
	uint32_t thread;
};

void processes_init(struct processes *processes, struct segment *segment, struct files *files)
{
	*processes = (struct processes){
		.segment = segment,
		.files = files,
		.generated.is_jit = true,
	};
}

static void set_alive(struct processes *processes, struct tracked_process *process, bool alive)
{
	processes->alive += (size_t)alive - process->is_alive;
	process->is_alive = alive;
}

static void clear_mappings(struct processes *processes, struct tracked_process *process)
{
	address_space_clear(&process->space, files_count_mapping, processes->files);
	process->maps_remote_files = false;
	process->runtimes_version = 0;
}

static void release_program(struct processes *processes, struct tracked_process *process)
{
	if (process->runtimes)
		processes->observer->end_program(processes->observer, process);
	clear_mappings(processes, process);
	jit_frames_complete(process->jit, processes->segment);
	jit_frames_release(process->jit, processes->segment);
	process->jit = NULL;
}

static void destroy_process(struct processes *processes, struct tracked_process *process)
{
	release_program(processes, process);
	free(process->command);
	free(process);
}

void processes_deinit(struct processes *processes)
{
	map_for_each(slot, &processes->by_id)
		destroy_process(processes, slot->pointer);
	map_deinit(&processes->by_id);
}

static bool is_listed(const struct processes *processes, const struct tracked_process *process)
{
	return process->listed_in == processes->segment->number;
}

/* Lists the process in the open segment, or brings its entry up to date. Returns its index. */
static uint32_t publish(struct processes *processes, struct tracked_process *process)
{
	struct profile *profile = &processes->segment->profile;
	const struct segment *segment = processes->segment;
	struct process entry = {
		.origin = processes->segment->origin,
		.pid = process->identity.pid,
		.start = segment_wall_time(segment, process->identity.start_time),
		.exec_time =
			process->exec_time ? segment_wall_time(segment, process->exec_time) : 0,
		.end = process->exit_time ? segment_wall_time(segment, process->exit_time) : 0,
		.ppid = process->ppid,
		.name = process->identity.id ? profile_add_text(profile, process->identity.comm,
								sizeof(process->identity.comm)) :
					       profile_add_string(profile, "swapper"),
		.command = redact_string(processes->segment, TEXT_PERSONAL, process->command),
	};

	process->listed_in = processes->segment->number;
	process->index = profile_add_process(profile, entry);
	return process->index;
}

static void end_program(struct processes *processes, struct tracked_process *process, uint64_t time)
{
	if (!process->exit_time) {
		process->exit_time = time;
		if (is_listed(processes, process))
			publish(processes, process);
	}
	release_program(processes, process);
}

bool process_is_superseded(const struct tracked_process *process,
			   const struct ringprof_record *record)
{
	const struct ringprof_record *known = &process->identity;

	if (record->start_time != known->start_time)
		return record->start_time > known->start_time;
	return (int32_t)(record->exec_id - known->exec_id) > 0;
}

static void replace_process(struct processes *processes, struct tracked_process *process,
			    const struct ringprof_record *record)
{
	struct tracked_process next = { .identity = *record, .uid = UINT32_MAX };

	end_program(processes, process, record->time);
	if (process->identity.start_time == record->start_time) {
		next.ppid = process->ppid;
		next.inner_pid = process->inner_pid;
		next.uid = process->uid;
		next.is_named = process->is_named;
		next.is_alive = process->is_alive;
		next.exec_time = record->time;
	} else {
		set_alive(processes, process, false);
	}
	free(process->command);
	*process = next;
}

struct tracked_process *processes_find(struct processes *processes,
				       const struct ringprof_record *record)
{
	struct tracked_process *process = map_get_pointer(&processes->by_id, record->id);

	if (!process) {
		process = alloc_zeroed(1, sizeof(*process));
		*process = (struct tracked_process){ .identity = *record, .uid = UINT32_MAX };
		map_put_pointer(&processes->by_id, record->id, process);
	} else if (process_is_superseded(process, record) && record->id && !process->client) {
		replace_process(processes, process, record);
	}
	process->seen_at = record->time;
	return process;
}

static bool was_given(const struct sample_source *source, uint32_t pid)
{
	vec_for_each(given, &source->settings->pids)
		if (*given == pid)
			return true;
	return pid && pid == source->command_pid;
}

/* A descendant that is older than the recording had no fork record, so its parents are asked. */
bool process_is_target(const struct processes *processes, const struct tracked_process *process)
{
	const struct sample_source *source = processes->segment->source;

	if (source->follows_processes || source->settings->cgroup)
		return true;
	for (int steps = 0; process && steps < MAX_ANCESTORS; steps++) {
		if (process->is_named)
			return true;

		const struct tracked_process *parent =
			map_get_pointer(&processes->by_id, process->ppid);

		if (!process->ppid || !parent || parent->identity.pid != process->ppid ||
		    parent->identity.start_time > process->identity.start_time)
			return false;
		process = parent;
	}
	return false;
}

bool processes_want(struct processes *processes, const struct ringprof_record *record)
{
	const struct source_settings *settings = processes->segment->source->settings;

	if (settings->has_uid) {
		struct tracked_process *process = processes_find(processes, record);

		if (process->uid == UINT32_MAX && record->id)
			processes_request_replay(processes, process);
		return process->uid == settings->uid;
	}
	vec_for_each(tid, &settings->tids)
		if (*tid == record->tid)
			return true;
	return !settings->tids.count;
}

struct jit_frames *process_jit(struct tracked_process *process)
{
	if (!process->jit)
		process->jit = jit_frames_create(&process->identity, process->inner_pid,
						 process->uid, NULL);
	return process->jit;
}

void processes_take_map(struct processes *processes, const struct ringprof_map *map)
{
	struct tracked_process *process = processes_find(processes, &map->record);
	struct mapping mapping = { .start = map->start,
				   .end = map->end,
				   .file = &processes->generated };
	struct mapped_file *file = NULL;
	const struct mapping *moved;

	if (!process_is_current(process, &map->record) || process->exit_time) {
		processes->segment->source->drop_hold(processes->segment->source, map->hold);
		return;
	}
	if (jit_is_dump(map))
		jit_frames_take_dump(process_jit(process), processes->segment, map);
	else
		file = files_map(processes->files, map);

	if (file) {
		mapping.file = &file->unwind;
		mapping.bias = map->start - map->offset;
		process->maps_remote_files |= filesystem_is_remote(map->fs_magic);
	} else if (!(map->record.flags & RINGPROF_MAP_FILE) &&
		   (moved = moved_text_find(processes, process, map))) {
		mapping.file = moved->file;
		mapping.bias = moved->bias;
	} else {
		process->space.has_jit = true;
	}
	address_space_insert(&process->space, mapping, files_count_mapping, processes->files);
	if (file)
		processes->observer->see_file(processes->observer, file, &map->record, false);
	if (file && file->runtime)
		process->runtimes_version = 0;
}

static void inherit(struct processes *processes, struct tracked_process *child,
		    const struct ringprof_process *fork)
{
	struct tracked_process *parent = map_get_pointer(&processes->by_id, fork->forker_id);

	if (!parent || parent == child || parent->identity.exec_id != fork->record.exec_id)
		return;
	child->uid = parent->uid;
	child->is_named = process_is_target(processes, parent);
	release_program(processes, child);
	address_space_copy(&parent->space, files_count_mapping, processes->files, &child->space);
	child->maps_remote_files = parent->maps_remote_files;
	if (parent->space.has_jit)
		child->jit = jit_frames_create(&fork->record, fork->inner_pid, child->uid,
					       process_jit(parent));
	if (parent->command && !child->command)
		child->command = alloc_string(parent->command);
	if (fork->record.flags & RINGPROF_PROCESS_SAMPLED && !is_listed(processes, parent))
		publish(processes, parent);
}

static void take_command(struct tracked_process *process, const struct ringprof_process *notice)
{
	size_t length = notice->command_size;
	char *command = alloc_zeroed(1, length + 1);

	memcpy(command, notice + 1, length);
	while (length && !command[length - 1])
		length--;
	for (size_t i = 0; i < length; i++)
		if (!command[i])
			command[i] = ' ';
	process->command = command;
}

void processes_take_notice(struct processes *processes, const struct ringprof_process *notice)
{
	const struct ringprof_record *record = &notice->record;
	struct tracked_process *process = processes_find(processes, record);
	bool began = record->type == RINGPROF_RECORD_FORK || record->type == RINGPROF_RECORD_EXEC;

	if (!process_is_current(process, record) || process->exit_time)
		return;
	set_alive(processes, process, record->type != RINGPROF_RECORD_EXIT);
	process->ppid = process->ppid ? process->ppid : notice->ppid;
	process->inner_pid = notice->inner_pid;
	if (record->flags & RINGPROF_PROCESS_UID)
		process->uid = notice->uid;
	if (record->type == RINGPROF_RECORD_EXISTING) {
		memcpy(process->identity.comm, record->comm, sizeof(record->comm));
		process->is_named |= was_given(processes->segment->source, record->pid);
	}
	if (record->type == RINGPROF_RECORD_EXIT && process->jit)
		jit_frames_take_exit(process->jit, notice);
	if (notice->command_size && !process->command)
		take_command(process, notice);

	if (record->type == RINGPROF_RECORD_FORK)
		inherit(processes, process, notice);
	else if (record->type == RINGPROF_RECORD_EXISTING)
		clear_mappings(processes, process);
	else if (record->type == RINGPROF_RECORD_EXIT)
		end_program(processes, process, record->time);

	/* One that was there before, or is outside the target, is left out until it is sampled. */
	if (is_listed(processes, process) || (began && record->flags & RINGPROF_PROCESS_SAMPLED &&
					      processes_want(processes, record)))
		publish(processes, process);
}

static string_id cgroup_path(struct segment *segment, const struct ringprof_record *record)
{
	enum { ROOT_CGROUP = 1 };
	static const char owner;
	struct map *paths = segment_cache(segment, &owner);
	string_id id = (string_id)map_get(paths, record->cgroup);

	if (record->cgroup <= ROOT_CGROUP)
		return segment_constant(segment, "/");
	if (id)
		return id;

	struct broker_request request = { .job = BROKER_CGROUP,
					  .pid = record->pid,
					  .address = record->cgroup };
	char *path = file_read_and_close(broker_ask(&segment->channel, &request, -1), NULL);

	if (!(id = redact_string(segment, TEXT_PERSONAL, path)))
		id = profile_add_string(
			&segment->profile,
			text_format("[cgroup %" PRIu64 "]", (uint64_t)record->cgroup).text);
	free(path);
	map_put(paths, record->cgroup, id);
	return id;
}

uint32_t processes_thread(struct processes *processes, struct tracked_process *process,
			  const struct ringprof_record *record)
{
	struct map *threads = segment_cache(processes->segment, processes);
	struct known_thread *known = map_get_pointer(threads, record->tid);
	const uint8_t *identity = (const uint8_t *)record + IDENTITY_OFFSET;

	if (known && !memcmp(known->identity, identity, IDENTITY_SIZE))
		return known->thread;

	struct profile *profile = &processes->segment->profile;
	struct thread thread = {
		.process = is_listed(processes, process) ? process->index :
							   publish(processes, process),
		.tid = record->tid,
		.name = profile_add_text(profile, record->comm, sizeof(record->comm)),
		.cgroup = cgroup_path(processes->segment, record),
	};

	/* A waker's record may be ahead of what is known of its process. Do not remember that. */
	if (!process_is_current(process, record))
		return profile_add_thread(profile, thread);
	if (!known) {
		known = arena_alloc(&processes->segment->arena, sizeof(*known));
		map_put_pointer(threads, record->tid, known);
	}
	memcpy(known->identity, identity, IDENTITY_SIZE);
	known->thread = profile_add_thread(profile, thread);
	return known->thread;
}

bool processes_know_thread(struct processes *processes, const struct ringprof_record *record,
			   uint32_t tid)
{
	const struct known_thread *known =
		map_get_pointer(segment_cache(processes->segment, processes), tid);

	return known && !memcmp(known->identity, (const uint8_t *)record + IDENTITY_OFFSET,
				offsetof(struct ringprof_record, tid) - IDENTITY_OFFSET);
}

void processes_request_replay(struct processes *processes, struct tracked_process *process)
{
	struct sample_source *source = processes->segment->source;
	struct replayed replayed;

	if (process->exit_time || processes->segment->now < process->replay_after)
		return;
	if (process->replay_interval < LONGEST_REPLAY_INTERVAL)
		process->replay_interval += process->replay_interval + FIRST_REPLAY_INTERVAL;
	process->replay_after = processes->segment->now + process->replay_interval;
	source->replay(source, process->identity.id, &replayed);
}

void processes_mark_stale(struct processes *processes)
{
	map_for_each(slot, &processes->by_id) {
		struct tracked_process *process = slot->pointer;

		clear_mappings(processes, process);
		set_alive(processes, process, false);
		/* Its delay starts with the first sweep after the replay. */
		process->seen_at = UINT64_MAX;
	}
}

static bool is_still_there(struct sample_source *source, const struct tracked_process *process,
			   const struct mapping *mapping, const struct mapped_file *file)
{
	return mapping && mapping->file == &file->unwind &&
	       source->is_mapped(source, (struct ringprof_range){ mapping->start, mapping->end,
								  process->identity.id, 0 });
}

/* The place where its hold came from is tried first, since a process may have many thousands. */
static bool still_maps(const struct processes *processes, const struct tracked_process *process,
		       const struct mapped_file *file)
{
	struct sample_source *source = processes->segment->source;

	if (is_still_there(source, process, address_space_find(&process->space, file->map.start),
			   file))
		return true;
	address_space_for_each(mapping, &process->space)
		if (is_still_there(source, process, mapping, file))
			return true;
	return false;
}

static uint32_t find_mapper(const struct processes *processes, const struct mapped_file *file)
{
	map_for_each(slot, &processes->by_id)
		if (still_maps(processes, slot->pointer, file))
			return (uint32_t)slot->key;
	return 0;
}

/*
 * A held file needs one process that still maps it, and only that one is asked about, however many
 * there are. Containers reach one file through many mounts, and a hold keeps one of those busy, so
 * then it must be that process's own. A file that nobody maps goes at the next sweep: the samples
 * from before its unmapping have been read by then, unless they wait for a fetch.
 */
static void check_hold(struct processes *processes, struct mapped_file *file, bool is_due)
{
	const struct tracked_process *holder =
		map_get_pointer(&processes->by_id, file->map.record.id);
	bool has_left =
		file->on_many_mounts && (!holder || !process_is_current(holder, &file->map.record));

	if (!has_left && !file->seems_unmapped &&
	    (!is_due || (holder && still_maps(processes, holder, file))))
		return;

	uint32_t mapper = find_mapper(processes, file);

	if (mapper ? file->on_many_mounts : file->seems_unmapped && !processes->files->fetches)
		files_rehold(processes->files, file, mapper);
	else if (mapper)
		file->map.record.id = mapper;
	file->seems_unmapped = !mapper;
}

bool process_has_expired(const struct tracked_process *process, uint64_t now)
{
	return !process->is_alive && process->seen_at <= now &&
	       now - process->seen_at >= EXIT_DELAY;
}

void processes_sweep(struct processes *processes)
{
	uint64_t now = processes->segment->now;

	map_for_each(slot, &processes->by_id) {
		struct tracked_process *process;

		while ((process = slot->pointer) && !process->client &&
		       process_has_expired(process, now))
			destroy_process(processes, map_remove(&processes->by_id, slot->key));
		if (process && process->seen_at > now)
			process->seen_at = now;
	}

	bool is_due = now - processes->holds_checked_at >= HOLD_CHECK_INTERVAL;

	if (is_due)
		processes->holds_checked_at = now;
	vec_for_each(file, &processes->files->in_use)
		if ((*file)->mappings && (*file)->map.hold)
			check_hold(processes, *file, is_due);
}

void processes_complete_names(struct processes *processes)
{
	map_for_each(slot, &processes->by_id) {
		struct tracked_process *process = slot->pointer;

		jit_frames_complete(process->jit, processes->segment);
	}
}
