// SPDX-License-Identifier: GPL-2.0-only
#include "sdk_reader/clients.h"

#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

enum {
	/* Each is a mapping, and one program must not use up the recorder's. */
	MOST_FILES = 32768,
	MOST_FILES_OF_ONE = 8192,
	BATCH = 16384, /* notes; their events still fit a cache when they are written */
	BATCHES_A_POLL = 32,
	BUSY_POLL_MS = 10,
	QUIET_CHANNEL_SIZE = 16 << 20, /* for heartbeats, and for markers that ctl may enable */
};

struct program {
	struct task *task;
	VEC(struct board) boards;
	VEC(struct channel *) channels;
};

_Static_assert(sizeof(struct ringprof_board) % 4096 == 0, "a board replaces whole pages");

static uint32_t choose_channel_size(const struct record_options *options)
{
	uint32_t size = RINGPROF_MIN_CHANNEL;

	if (!options->buffer_size)
		return options->calls || options->markers ? RINGPROF_MAX_CHANNEL :
							    QUIET_CHANNEL_SIZE;
	while (size < options->buffer_size)
		size *= 2;
	return size;
}

static void end_program(void *context, struct task *task, uint64_t time);

void programs_init(struct programs *programs, struct samples *samples, void (*spill)(void *context),
		   void *context)
{
	const struct record_options *options = samples->capture->options;
	struct ringprof_seat *wishes = &programs->wishes;

	*programs = (struct programs){ .spill = spill, .context = context };
	channel_reader_init(&programs->reader, samples);
	samples->tasks->end_program = end_program;
	samples->tasks->end_context = programs;
	programs->pauses.only_resumed = options->paused;

	wishes->pid = (uint32_t)getpid();
	wishes->token = (hash_word(clock_ns(CLOCK_REALTIME)) ^ wishes->pid) | UINT64_C(1) << 63;
	wishes->channel_size = choose_channel_size(options);
	wishes->max_depth = options->max_depth ? options->max_depth : RINGPROF_MAX_CALL_DEPTH;
	wishes->flags = (programs->reader.ticks.are_tsc ? RINGPROF_SEAT_TSC : 0) |
			(samples->capture->source->loses_shared_files ? RINGPROF_SEAT_KNOCK : 0) |
			(options->calls ? RINGPROF_SEAT_CALLS : 0) |
			(options->paused ? RINGPROF_SEAT_ASLEEP : 0);

	char *globs = alloc_string(options->markers ? options->markers : ""), *rest = globs;

	for (const char *glob; options->markers && (glob = strsep(&rest, ","));)
		seat_add_rule(wishes, glob, true);
	free(globs);
	/* With a cgroup as the target, the command may be there only to say for how long. */
	programs->setting =
		options->cgroup && !options->calls ?
			alloc_string("") :
			alloc_printf("%d %" PRIx64 " %x %u %u %u %s", RINGPROF_SDK_VERSION,
				     wishes->token, wishes->flags, wishes->channel_size,
				     wishes->max_depth, wishes->pid, wishes->rules);
}

static void warn_of(struct programs *programs, const struct task *task, const char *why)
{
	capture_warn(programs->reader.capture,
		     "cannot record the markers, heartbeats or calls of %.16s (%u): %s",
		     task->identity.comm, task->identity.pid, why);
}

static void drop_board(struct programs *programs, struct board *board)
{
	board_leave_seat(board, &programs->wishes);
	map_remove(&programs->by_inode, board->inode);
	munmap(board->shared, sizeof(*board->shared));
}

static void drop_channel(struct programs *programs, struct channel *channel)
{
	map_remove(&programs->by_inode, channel->inode);
	channel_destroy(channel);
}

static void destroy_program(struct programs *programs, struct program *program)
{
	size_t at = 0;

	while (programs->all.items[at] != program)
		at++;
	programs->all.items[at] = programs->all.items[--programs->all.count];
	vec_for_each(board, &program->boards)
		drop_board(programs, board);
	vec_for_each(channel, &program->channels)
		drop_channel(programs, *channel);
	vec_free(&program->boards);
	vec_free(&program->channels);
	program->task->program = NULL;
	free(program);
}

void programs_deinit(struct programs *programs)
{
	while (programs->all.count)
		destroy_program(programs, programs->all.items[programs->all.count - 1]);
	vec_free(&programs->all);
	free(programs->setting);
	map_deinit(&programs->by_inode);
	pauses_deinit(&programs->pauses);
	channel_reader_deinit(&programs->reader);
}

/* To be asked after a word is read from the board, and before it is believed. */
static bool can_trust(struct programs *programs, const struct task *task, struct board *board)
{
	if (board->is_lost || board_is_ours(board, &programs->wishes))
		return !board->is_lost;
	board->is_lost = true;
	warn_of(programs, task,
		"it has overwritten the memory that it shares with ringprof, or another recorder has taken this one's place");
	/* Nothing could end the pause any more. */
	if (pauses_latest(&programs->pauses, &task->identity) == PAUSE_PAUSED)
		pauses_note(&programs->pauses, &task->identity, programs->reader.capture->now,
			    PAUSE_UNSAID);
	return false;
}

static void read_switches(struct programs *programs, const struct task *task, struct board *board)
{
	const struct channel_reader *reader = &programs->reader;
	uint32_t count = LOAD(board->shared->switch_count);

	if (!can_trust(programs, task, board))
		return;
	if (count - board->switch_count > RINGPROF_SWITCHES) {
		capture_warn(reader->capture,
			     "%.16s (%u) pauses and resumes too often: some of that was missed",
			     task->identity.comm, task->identity.pid);
		board->switch_count = count - RINGPROF_SWITCHES;
	}
	for (; board->switch_count != count; board->switch_count++) {
		uint64_t word =
			LOAD(board->shared->switches[board->switch_count % RINGPROF_SWITCHES]);
		int64_t time = ticks_to_time(&reader->ticks, word / 2);

		if (!can_trust(programs, task, board))
			return;
		/* One from before the first recorder came may be by another clock. */
		if (time < 0 || time > ticks_to_time(&reader->ticks, ticks_now(&reader->ticks)))
			time = 0;
		pauses_note(&programs->pauses, &task->identity, (uint64_t)time,
			    word % 2 ? PAUSE_PAUSED : PAUSE_RESUMED);
		programs->is_asked_to_resume |= word % 2 == 0;
	}
}

static void read_board(struct programs *programs, const struct task *task, struct board *board)
{
	uint32_t dumps = LOAD(board->shared->dumps);
	uint64_t dropped = LOAD(board->shared->seats[board->seat].dropped);

	if (!can_trust(programs, task, board))
		return;
	programs->dump_requests += dumps != board->dumps;
	board->dumps = dumps;
	read_switches(programs, task, board);
	channel_count_drops(&programs->reader, dropped, &board->dropped);
}

static struct program *program_of(struct programs *programs, struct task *task)
{
	if (!programs->all.count)
		ticks_calibrate(&programs->reader.ticks, programs->reader.capture->source);
	if (!task->program) {
		task->program = alloc_zeroed(1, sizeof(*task->program));
		task->program->task = task;
		vec_push(&programs->all, task->program);
	}
	return task->program;
}

static bool add_board(struct programs *programs, struct task *task, struct board board)
{
	programs->wishes.lease = (uint64_t)time(NULL) + RINGPROF_LEASE_SECONDS;
	if (!board_take_seat(&board, &programs->wishes)) {
		warn_of(programs, task, "four other recorders have them");
		return false;
	}

	struct program *program = program_of(programs, task);

	programs->has_seen_any |= LOAD(board.shared->catalog_size) > 0;
	/* After dlclose, another object may come to the same place. */
	vec_for_each(known, &program->boards) {
		if (known->address != board.address)
			continue;
		read_board(programs, task, known);
		drop_board(programs, known);
		*known = board;
		return true;
	}
	vec_push(&program->boards, board);
	return true;
}

/* Returns false if the memory is not needed. */
static bool add_file(struct programs *programs, struct task *task, const struct ringprof_map *map,
		     struct ringprof_preamble *file)
{
	struct ringprof_channel *channel = (struct ringprof_channel *)file;
	size_t size = programs->wishes.channel_size;
	uint64_t magic = LOAD(file->magic);

	if (LOAD(file->version) != RINGPROF_SDK_VERSION) {
		warn_of(programs, task,
			"its SDK is newer than this ringprof, or its memory is damaged");
		return false;
	}
	if (magic == RINGPROF_BOARD_MAGIC && map->size == sizeof(struct ringprof_board))
		return add_board(programs, task,
				 (struct board){ .shared = (struct ringprof_board *)file,
						 .inode = map->inode });
	if (magic != RINGPROF_CHANNEL_MAGIC || LOAD(channel->token) != programs->wishes.token ||
	    map->size != RINGPROF_CHANNEL_DATA + size || LOAD(channel->tail))
		return false;

	struct program *program = program_of(programs, task);

	vec_push(&program->channels, channel_create(&programs->reader, task, map, channel, size));
	__atomic_store_n(&file->seen_by, UINT32_MAX, __ATOMIC_RELEASE);
	return true;
}

/* Returns an errno value. */
static int open_file(struct programs *programs, struct task *task, const struct ringprof_map *given)
{
	struct sample_source *source = programs->reader.capture->source;
	const struct record_options *options = programs->reader.capture->options;
	const struct program *program = task->program;
	struct ringprof_map map = *given;
	char path[PATH_MAX];
	struct stat status;

	/* Perf events tell of the mappings of processes outside the cgroup too. */
	if (source->loses_shared_files && options->cgroup && !options->calls)
		return ENODEV;
	if (programs->by_inode.count >= MOST_FILES ||
	    (program && program->boards.count + program->channels.count >= MOST_FILES_OF_ONE))
		return EMFILE;

	int fd = source->open_hold(source, map.hold, RINGPROF_FILE_SHARE, path);

	if (fd < 0)
		return -fd;
	/* It cannot shrink, so no read within this size will fault. */
	map.size = fstat(fd, &status) ? 0 : (uint64_t)status.st_size;

	bool fits = map.size > RINGPROF_CHANNEL_DATA &&
		    map.size <= RINGPROF_CHANNEL_DATA + RINGPROF_MAX_CHANNEL;
	void *memory =
		fits ? mmap(NULL, map.size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) : NULL;
	int cause = !fits ? EINVAL : memory == MAP_FAILED ? errno : 0;

	close(fd);
	if (cause)
		return cause;
	if (add_file(programs, task, &map, memory))
		map_put(&programs->by_inode, map.inode, true);
	else
		munmap(memory, map.size);
	return 0;
}

static const char *explain(int cause)
{
	switch (cause) {
	case EACCES:
		return "that takes root, unless ringprof runs the program";
	case ENOENT:
		return "its buffer was gone before it could be opened";
	case ENODEV:
		return "with --cgroup, that needs the module";
	case EMFILE:
		return "there are too many buffers";
	default:
		return strerror(cause);
	}
}

void programs_take_map(struct programs *programs, const struct ringprof_map *map)
{
	struct capture *capture = programs->reader.capture;
	struct task *task = tasks_find(programs->reader.tasks, &map->record);

	if (task_is_current(task, &map->record) && !task->exit_time) {
		task->space.has_labels = true;

		int cause = map_get(&programs->by_inode, map->inode) ?
				    0 :
				    open_file(programs, task, map);

		if (cause && (capture->options->markers || capture->options->calls))
			warn_of(programs, task, explain(cause));
	}
	capture->source->drop_hold(capture->source, map->hold);
}

/* Returns true if it has left some for later. */
static bool read_channel(struct programs *programs, struct channel *channel, uint64_t until,
			 size_t batches)
{
	bool has_more = true;

	for (; has_more && batches; batches--) {
		has_more = channel_read(&programs->reader, channel, until, BATCH);
		if (programs->reader.capture->profile.events.count >= BATCH / 4)
			programs->spill(programs->context);
	}
	return has_more;
}

/* No more than the channels can hold, as the program may go on writing. */
static void read_to(struct programs *programs, struct program *program, uint64_t until)
{
	vec_for_each(channel, &program->channels)
		read_channel(programs, *channel, until, (*channel)->words / BATCH + 1);
}

static void finish_program(struct programs *programs, struct program *program, uint64_t time)
{
	vec_for_each(board, &program->boards)
		read_board(programs, program->task, board);
	/* The two clocks agree only so well, and the last notes come just before the end. */
	read_to(programs, program, time + NS_PER_MS);
	vec_for_each(channel, &program->channels)
		channel_finish(&programs->reader, *channel, time);
	destroy_program(programs, program);
}

static void end_program(void *context, struct task *task, uint64_t time)
{
	struct programs *programs = context;

	/* An exit has a record to itself, but an exec may first show in the middle of a sample. */
	programs->needs_segment = task->is_alive || map_get_pointer(&programs->reader.tasks->by_id,
								    task->identity.id) != task;
	finish_program(programs, task->program, time);
	programs->needs_segment = false;
	pauses_end(&programs->pauses, &task->identity, time, task->is_alive);
}

void programs_catch_up(struct programs *programs, const struct ringprof_record *record)
{
	if (!programs->reader.capture->options->calls)
		return;

	struct task *task = map_get_pointer(&programs->reader.tasks->by_id, record->id);

	if (task && task->program && task->is_alive)
		read_to(programs, task->program, record->time);
}

void programs_prepare(struct programs *programs)
{
	if (programs->all.count)
		ticks_calibrate(&programs->reader.ticks, programs->reader.capture->source);
}

static void poll_channels(struct programs *programs, struct program *program, size_t batches)
{
	struct channel_reader *reader = &programs->reader;
	bool is_paused = pauses_latest(&programs->pauses, &program->task->identity) == PAUSE_PAUSED;
	uint64_t now = reader->capture->now;
	size_t kept = 0;

	vec_for_each(entry, &program->channels) {
		struct channel *channel = *entry;
		uint64_t silence = is_paused ? 0 : channel_silence(reader, channel, now);

		programs->has_backlog |= read_channel(programs, channel, now, batches);
		programs->silence = silence > programs->silence ? silence : programs->silence;
		if (!channel_has_ended(channel)) {
			program->channels.items[kept++] = channel;
			continue;
		}
		channel_read(reader, channel, now, 0);
		channel_finish(reader, channel, channel->time);
		drop_channel(programs, channel);
	}
	program->channels.count = kept;
	programs->has_channels |= kept > 0;
}

void programs_poll(struct programs *programs)
{
	size_t batches = BATCHES_A_POLL / (programs->by_inode.count + 1) + 1;

	programs->wishes.lease = (uint64_t)time(NULL) + RINGPROF_LEASE_SECONDS;
	programs->has_backlog = programs->has_channels = false;
	programs->silence = 0;
	vec_for_each(entry, &programs->all) {
		struct program *program = *entry;

		vec_for_each(board, &program->boards) {
			read_board(programs, program->task, board);
			if (!board->is_lost && !board_renew_lease(board, &programs->wishes))
				warn_of(programs, program->task,
					"for a while it took the recorder for dead, and counted nothing");
		}
		/* After lost records, its calls cannot be named until it has been replayed. */
		if (program->task->is_alive)
			poll_channels(programs, program, batches);
	}
	if (programs->reader.longest_stall > programs->silence)
		programs->silence = programs->reader.longest_stall;
	pauses_sweep(&programs->pauses, programs->reader.capture->now);
}

void programs_filter(struct programs *programs, size_t from)
{
	vec_for_each(program, &programs->all)
		vec_for_each(board, &(*program)->boards)
			read_switches(programs, (*program)->task, board);
	pauses_filter(&programs->pauses, programs->reader.capture, from);
}

static void tell_all(struct programs *programs)
{
	vec_for_each(program, &programs->all)
		vec_for_each(board, &(*program)->boards)
			board_tell(board, &programs->wishes);
}

bool programs_enable(struct programs *programs, const char *glob, bool on)
{
	if (!seat_add_rule(&programs->wishes, glob, on))
		return false;
	tell_all(programs);
	return true;
}

size_t programs_count_markers(const struct programs *programs, const char *glob)
{
	struct interner markers = { 0 };
	size_t matches = 0;

	vec_for_each(program, &programs->all)
		vec_for_each(board, &(*program)->boards)
			board_list_markers(board->shared, &markers);
	vec_for_each(marker, &markers.entries)
		matches += !fnmatch(glob, (const char *)marker->data + 1, 0);
	interner_deinit(&markers);
	return matches;
}

void programs_wake(struct programs *programs)
{
	programs->wishes.flags &= ~(uint32_t)RINGPROF_SEAT_ASLEEP;
	tell_all(programs);
}

void programs_cut(struct programs *programs)
{
	uint64_t now = programs->reader.capture->now;

	vec_for_each(program, &programs->all)
		vec_for_each(channel, &(*program)->channels)
			channel_cut_stall(&programs->reader, *channel, now);
}

void programs_stop(struct programs *programs)
{
	struct capture *capture = programs->reader.capture;

	while (programs->all.count)
		finish_program(programs, programs->all.items[programs->all.count - 1],
			       capture->now);
	if (capture->options->calls && !programs->reader.has_seen_calls)
		capture_warn(
			capture,
			"no calls were traced: build %s with -finstrument-functions, and link it dynamically",
			capture_public_path(capture, capture->options->command[0]));
	if (capture->options->markers && !programs->has_seen_any)
		capture_warn(capture,
			     "no recorded program has markers: they come from <ringprof/sdk.h>");
}

int programs_patience(const struct programs *programs, int most)
{
	const struct ringprof_seat *wishes = &programs->wishes;
	bool may_flood = *wishes->rules || wishes->flags & RINGPROF_SEAT_CALLS;
	bool is_awaited = programs->all.count && wishes->flags & RINGPROF_SEAT_ASLEEP;

	if (programs->has_backlog)
		return 0;
	if ((programs->has_channels && may_flood) || is_awaited)
		return most < BUSY_POLL_MS ? most : BUSY_POLL_MS;
	return most;
}
