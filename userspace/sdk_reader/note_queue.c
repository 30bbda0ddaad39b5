// SPDX-License-Identifier: GPL-2.0-only
#include "sdk_reader/note_queue.h"

#include <sys/mman.h>

#include "base/clock.h"
#include "profile/fields.h"

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)

enum {
	MOST_OPEN_SPANS = 4096,
	ADDRESS_BITS = 48,
};

struct open_call {
	uint64_t address, time;
	uint32_t stack;
	uint16_t cpu;
	bool is_inherited;
};

struct open_span {
	uint64_t id, time;
	char *name;
	uint16_t cpu;
};

void channel_reader_init(struct channel_reader *reader, struct samples *samples)
{
	*reader = (struct channel_reader){ .capture = samples->capture,
					   .tasks = samples->tasks,
					   .stacks.samples = samples,
					   .began = samples->capture->now };
	ticks_init(&reader->ticks, samples->capture->source);
}

void channel_reader_deinit(struct channel_reader *reader)
{
	call_stacks_forget(&reader->stacks);
	vec_free(&reader->gaps);
}

void channel_reader_begin_segment(struct channel_reader *reader)
{
	call_stacks_forget(&reader->stacks);
	memset(reader->kinds, 0, sizeof(reader->kinds));
	reader->rebuilt_bytes = 0;
	reader->segment++;
}

struct channel *channel_create(const struct channel_reader *reader, struct task *task,
			       const struct ringprof_map *map, struct ringprof_channel *shared,
			       size_t size)
{
	struct channel *channel = alloc_zeroed(1, sizeof(*channel));
	uint32_t tid = LOAD(shared->tid);

	*channel = (struct channel){ .shared = shared,
				     .words = size / sizeof(uint64_t),
				     .chunk_words = RINGPROF_CHUNK_WORDS(size),
				     .task = task,
				     .identity = map->record,
				     .inode = map->inode,
				     .time = reader->began,
				     .stall_from = reader->began };
	/* A replay does not know which thread made a mapping. */
	if (tid && map->record.tid == map->record.pid)
		channel->identity.tid = tid;
	return channel;
}

static uint64_t *chunks_of(const struct channel *channel)
{
	return (uint64_t *)channel->shared + RINGPROF_CHANNEL_DATA / sizeof(uint64_t);
}

void channel_destroy(struct channel *channel)
{
	size_t size = channel->words * sizeof(uint64_t);

	/* A thread that lives on keeps its mapping. */
	madvise(chunks_of(channel), size, MADV_REMOVE);
	munmap(channel->shared, RINGPROF_CHANNEL_DATA + size);
	vec_for_each(span, &channel->spans)
		free(span->name);
	vec_free(&channel->spans);
	vec_free(&channel->calls);
	map_deinit(&channel->frames);
	free(channel);
}

static void add_kind(struct channel_reader *reader, enum note_kind kind)
{
	static const char *const names[NOTE_KINDS] = { KIND_CALL, KIND_MARKER, KIND_COUNTER,
						       KIND_SPAN, KIND_STALL };
	struct profile *profile = &reader->capture->profile;
	bool is_instant = kind == NOTE_KIND_MARKER || kind == NOTE_KIND_COUNTER;
	struct kind added = { profile_add_string(profile, names[kind]),
			      is_instant ? MEASURE_COUNT : MEASURE_DURATION };

	reader->kinds[kind] = profile_add_kind(profile, added) + 1U;
}

static inline void add_event(struct channel_reader *reader, const struct channel *channel,
			     enum note_kind kind, struct event event)
{
	if (!reader->kinds[kind])
		add_kind(reader, kind);
	event.time += reader->capture->epoch;
	event.thread = channel->thread;
	event.kind = (uint16_t)(reader->kinds[kind] - 1);
	vec_push(&reader->capture->profile.events, event);
}

/* The end of the recorder's pause in which a time lies, or else that time. */
static inline uint64_t skip_gap(const struct channel_reader *reader, uint64_t time)
{
	size_t before = reader->gaps.count ? vec_count_up_to(&reader->gaps, paused_at, time) : 0;
	uint64_t end = before ? reader->gaps.items[before - 1].resumed_at : 0;

	return end > time ? end : time;
}

static uint16_t checked_cpu(uint64_t cpu)
{
	return cpu < PROFILE_MAX_CPUS ? (uint16_t)cpu : 0;
}

static inline uint32_t stack_of_call(struct channel_reader *reader, struct channel *channel,
				     size_t depth, uint64_t address)
{
	uint64_t frame = map_get(&channel->frames, address);

	if (!frame) {
		frame = call_stacks_find_frame(&reader->stacks, channel->task, address) + 1U;
		if (frame != reader->stacks.unknown)
			map_put(&channel->frames, address, frame);
	}
	return call_stacks_extend(&reader->stacks,
				  depth ? channel->calls.items[depth - 1].stack : 0,
				  (uint32_t)(frame - 1));
}

/* Brings what refers to the open segment, or to the task's mappings, up to date. */
static void refresh(struct channel_reader *reader, struct channel *channel)
{
	bool is_new_segment = channel->segment != reader->segment;

	if (is_new_segment || channel->space_version != channel->task->space.version)
		map_deinit(&channel->frames);
	channel->space_version = channel->task->space.version;
	if (!is_new_segment)
		return;
	channel->segment = reader->segment;
	channel->thread = tasks_thread(reader->tasks, channel->task, &channel->identity);

	const struct profile *profile = &reader->capture->profile;
	size_t before = profile->stacks.arena.size;

	for (size_t i = 0; i < channel->calls.count; i++)
		channel->calls.items[i].stack =
			stack_of_call(reader, channel, i, channel->calls.items[i].address);
	reader->rebuilt_bytes += profile->stacks.arena.size - before;
}

static inline bool enter_call(struct channel_reader *reader, struct channel *channel, size_t depth,
			      uint64_t word, bool is_inherited)
{
	uint64_t address = word & ((UINT64_C(1) << ADDRESS_BITS) - 1);

	if (depth > channel->calls.count)
		return false;
	channel->calls.count = depth;
	vec_push(&channel->calls,
		 (struct open_call){ address, channel->time,
				     stack_of_call(reader, channel, depth, address),
				     checked_cpu(word >> ADDRESS_BITS), is_inherited });
	reader->has_seen_calls = true;
	return true;
}

static inline bool leave_call(struct channel_reader *reader, struct channel *channel, size_t depth)
{
	if (depth >= channel->calls.count)
		return false;

	const struct open_call *call = &channel->calls.items[depth];
	uint64_t duration = channel->time - call->time;

	channel->calls.count = depth;
	if (!call->is_inherited && duration >= reader->capture->options->min_duration &&
	    skip_gap(reader, call->time) == call->time)
		add_event(reader, channel, NOTE_KIND_CALL,
			  (struct event){ .time = call->time,
					  .weight = duration,
					  .stack = call->stack,
					  .cpu = call->cpu });
	return true;
}

static struct field text_field(struct profile *profile, const char *name, const char *text)
{
	return (struct field){ profile_add_string(profile, name), FIELD_STRING,
			       profile_add_string(profile, text) };
}

/* `next` is followed by zeros past `end`. Returns 0 unless the fields are sound, the name first. */
static uint32_t add_fields(struct profile *profile, const char *next, const char *end)
{
	static const enum field_type types[] = { [RINGPROF_FIELD_INT] = FIELD_SIGNED,
						 [RINGPROF_FIELD_UINT] = FIELD_UNSIGNED,
						 [RINGPROF_FIELD_HEX] = FIELD_HEX,
						 [RINGPROF_FIELD_DOUBLE] = FIELD_REAL };
	struct field fields[PROFILE_MAX_FIELDS];
	size_t count = 0;

	if (*next != RINGPROF_FIELD_STRING)
		return 0;
	/* A field of a later version's type ends the list. */
	while (next<end && * next> 0 && *next <= RINGPROF_FIELD_STRING &&
	       count < ARRAY_SIZE(fields)) {
		size_t type = (size_t)*next;
		const char *name = count ? next + 1 : "name", *value = strchr(next + 1, '\0') + 1;

		next = type == RINGPROF_FIELD_STRING ? strchr(value, '\0') + 1 :
						       value + sizeof(uint64_t);
		if (next > end)
			return 0;
		if (type == RINGPROF_FIELD_STRING) {
			fields[count++] = text_field(profile, name, value);
			continue;
		}
		fields[count] = (struct field){ profile_add_string(profile, name), types[type], 0 };
		memcpy(&fields[count++].value, value, sizeof(uint64_t));
	}
	return profile_add_fields(profile, fields, count);
}

static void record_span(struct channel_reader *reader, struct channel *channel,
			const struct open_span *span, bool is_finished)
{
	struct profile *profile = &reader->capture->profile;

	if (skip_gap(reader, span->time) != span->time)
		return;

	struct field fields[2] = { text_field(profile, "name", span->name) };

	if (!is_finished)
		fields[1] = text_field(profile, "state", "unfinished");
	add_event(
		reader, channel, NOTE_KIND_SPAN,
		(struct event){ .time = span->time,
				.weight = channel->time - span->time,
				.fields = profile_add_fields(profile, fields, is_finished ? 1 : 2),
				.cpu = span->cpu });
}

/* For a span whose end has not come. It may have been dropped long ago, and counted then. */
static void abandon_span(struct channel_reader *reader, struct channel *channel,
			 struct open_span *span)
{
	uint64_t dropped_ends = LOAD(channel->shared->dropped_ends);

	if (!dropped_ends)
		record_span(reader, channel, span, false);
	else if (++channel->forgotten_spans > dropped_ends)
		reader->capture->profile.tallies[TALLY_LOST_PROGRAM]++;
	free(span->name);
}

/* Returns false if no such span is open. The caller frees the name. */
static bool take_span(struct channel *channel, uint64_t id, struct open_span *taken)
{
	struct open_span *spans = channel->spans.items;

	for (size_t i = channel->spans.count; i--;) {
		if (spans[i].id != id)
			continue;
		*taken = spans[i];
		memmove(spans + i, spans + i + 1, (--channel->spans.count - i) * sizeof(*spans));
		return true;
	}
	return false;
}

static void begin_span(struct channel_reader *reader, struct channel *channel,
		       struct open_span span, const char *name)
{
	struct open_span stale;

	/* A span is known by its place on the stack. One that is still there never saw its end. */
	if (take_span(channel, span.id, &stale))
		abandon_span(reader, channel, &stale);
	if (channel->spans.count == MOST_OPEN_SPANS) {
		reader->capture->profile.tallies[TALLY_LOST_READER]++;
		return;
	}
	span.name = alloc_string(name);
	vec_push(&channel->spans, span);
}

static uint64_t clamp(int64_t time, uint64_t earliest, uint64_t latest)
{
	return time < (int64_t)earliest ? earliest :
	       time > (int64_t)latest	? latest :
					  (uint64_t)time;
}

static void record_stall(struct channel_reader *reader, struct channel *channel, uint64_t beat,
			 uint64_t end, uint16_t cpu)
{
	if (end <= channel->stall_from)
		return;

	uint64_t start = clamp(ticks_to_time(&reader->ticks, beat), channel->stall_from, end);

	start = skip_gap(reader, start);
	if (start >= end)
		return;
	add_event(reader, channel, NOTE_KIND_STALL,
		  (struct event){ .time = start, .weight = end - start, .cpu = cpu });
	if (end - start > reader->longest_stall)
		reader->longest_stall = end - start;
	channel->stall_from = end;
}

static bool take_long_note(struct channel_reader *reader, struct channel *channel,
			   unsigned int type, const uint64_t *shared, size_t words)
{
	uint64_t note[RINGPROF_MAX_NOTE_WORDS + 1];
	const char *fields = (const char *)(note + RINGPROF_NOTE_FIELDS);

	if (words < RINGPROF_NOTE_FIELDS || words > RINGPROF_MAX_NOTE_WORDS)
		return false;
	for (size_t i = 0; i < words; i++)
		note[i] = LOAD(shared[i]);
	note[words] = 0;

	struct event event = { .time = channel->time, .weight = 1, .cpu = checked_cpu(note[1]) };
	struct open_span span = { .id = note[2], .time = event.time, .cpu = event.cpu };

	if (type == RINGPROF_NOTE_MARK || type == RINGPROF_NOTE_COUNTER) {
		event.fields =
			add_fields(&reader->capture->profile, fields, (const char *)(note + words));
		if (!event.fields)
			return false;
		add_event(reader, channel,
			  type == RINGPROF_NOTE_MARK ? NOTE_KIND_MARKER : NOTE_KIND_COUNTER, event);
	} else if (type == RINGPROF_NOTE_BEGIN) {
		begin_span(reader, channel, span, fields + 2);
	} else if (type == RINGPROF_NOTE_END && take_span(channel, span.id, &span)) {
		record_span(reader, channel, &span, true);
		free(span.name);
	} else if (type == RINGPROF_NOTE_STALL) {
		record_stall(reader, channel, note[2], event.time, event.cpu);
	}
	return type != 0;
}

/* Returns how many words the note has, or 0 if it is damaged. `room` of them may be read. */
static inline size_t take_note(struct channel_reader *reader, struct channel *channel,
			       const uint64_t *note, uint64_t first, size_t room)
{
	unsigned int type = first % (1 << RINGPROF_NOTE_NUMBER_SHIFT);
	size_t number = (uint16_t)(first >> RINGPROF_NOTE_NUMBER_SHIFT);

	if (type == RINGPROF_NOTE_LEAVE)
		return leave_call(reader, channel, number);
	if (type != RINGPROF_NOTE_ENTER && type != RINGPROF_NOTE_INHERIT)
		return number <= room && take_long_note(reader, channel, type, note, number) ?
			       number :
			       0;
	if (room < 2 ||
	    !enter_call(reader, channel, number, LOAD(note[1]), type == RINGPROF_NOTE_INHERIT))
		return 0;
	return 2;
}

static bool give_up(struct channel_reader *reader, struct channel *channel)
{
	const struct ringprof_record *process = &channel->task->identity;

	channel->is_damaged = true;
	reader->capture->profile.tallies[TALLY_LOST_READER]++;
	capture_warn(reader->capture,
		     "%.16s (%u) has damaged a buffer that it shares with ringprof; that thread's "
		     "later markers and calls are lost",
		     process->comm, process->pid);
	return false;
}

bool channel_count_drops(struct channel_reader *reader, uint64_t dropped, uint64_t *counted)
{
	struct capture *capture = reader->capture;

	/* None can drop more than one a nanosecond. */
	if (dropped < *counted || dropped > capture->now - reader->began + NS_PER_S)
		return false;
	capture->profile.tallies[TALLY_LOST_PROGRAM] += dropped - *counted;
	*counted = dropped;
	return true;
}

bool channel_read(struct channel_reader *reader, struct channel *channel, uint64_t until,
		  size_t most)
{
	if (channel->is_damaged)
		return false;

	const struct ticks *ticks = &reader->ticks;
	const uint64_t *chunks = chunks_of(channel), head = LOAD(channel->shared->head);

	if (head - channel->tail > channel->words ||
	    !channel_count_drops(reader, LOAD(channel->shared->dropped), &channel->dropped))
		return give_up(reader, channel);
	if (head == channel->tail)
		return false;

	uint64_t present = clamp(ticks_to_time(ticks, ticks_now(ticks)), until, INT64_MAX);
	uint64_t origin = ticks->latest.ticks << RINGPROF_NOTE_TICKS_SHIFT;

	refresh(reader, channel);
	for (; most && channel->tail != head; most--) {
		size_t at = channel->tail & (channel->chunk_words - 1),
		       words = channel->chunk_words - at;
		/* A chunk's last word can only be a jump. */
		size_t room = words - 1 < head - channel->tail ? words - 1 : head - channel->tail;
		const uint64_t *note = chunks + channel->chunk + at;
		uint64_t first = LOAD(*note);

		if (first % (1 << RINGPROF_NOTE_NUMBER_SHIFT) == RINGPROF_NOTE_JUMP) {
			channel->chunk = (uint16_t)(first >> RINGPROF_NOTE_NUMBER_SHIFT) *
					 channel->chunk_words;
			room = channel->chunk < channel->words ? head - channel->tail : 0;
		} else {
			int64_t time = ticks_offset_to_time(
				ticks, (int64_t)(first - origin) >> RINGPROF_NOTE_TICKS_SHIFT);

			/* A note from the future would hold up all that follow it. */
			if (time > (int64_t)until && time <= (int64_t)(present + NS_PER_MS))
				break;
			if (time > (int64_t)channel->time && time <= (int64_t)until)
				channel->time = (uint64_t)time;
			words = take_note(reader, channel, note, first, room);
		}
		if (!words || words > room)
			return give_up(reader, channel);
		channel->tail += words;
	}
	__atomic_store_n(&channel->shared->tail, channel->tail, __ATOMIC_RELEASE);
	return !most;
}

bool channel_has_ended(const struct channel *channel)
{
	return LOAD(channel->shared->has_ended) &&
	       (channel->is_damaged || LOAD(channel->shared->head) == channel->tail);
}

uint64_t channel_silence(const struct channel_reader *reader, const struct channel *channel,
			 uint64_t time)
{
	uint64_t beat = LOAD(channel->shared->beat);

	if (!beat || channel->is_damaged || LOAD(channel->shared->has_ended))
		return 0;

	uint64_t start =
		skip_gap(reader, clamp(ticks_to_time(&reader->ticks, beat), reader->began, time));

	return start < time ? time - start : 0;
}

void channel_cut_stall(struct channel_reader *reader, struct channel *channel, uint64_t time)
{
	uint64_t beat = LOAD(channel->shared->beat), longest = reader->longest_stall;

	if (!beat || channel_silence(reader, channel, time) < RINGPROF_SHORTEST_STALL)
		return;
	refresh(reader, channel);
	record_stall(reader, channel, beat, time, 0);
	reader->longest_stall = longest;
}

void channel_finish(struct channel_reader *reader, struct channel *channel, uint64_t time)
{
	uint64_t open_calls = LOAD(channel->shared->open_calls);

	if (channel->is_damaged || !(channel->calls.count + channel->spans.count))
		return;
	/* The returns that were dropped after the last note have been counted. */
	if (open_calls >> 16 == channel->tail && (uint16_t)open_calls < channel->calls.count)
		channel->calls.count = (uint16_t)open_calls;
	refresh(reader, channel);
	channel->time = time > channel->time ? time : channel->time;
	while (channel->calls.count)
		leave_call(reader, channel, channel->calls.count - 1);
	while (channel->spans.count)
		abandon_span(reader, channel, &channel->spans.items[--channel->spans.count]);
}
