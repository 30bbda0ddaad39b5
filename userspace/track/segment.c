// SPDX-License-Identifier: GPL-2.0-only
#include "track/segment.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/timerfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/architecture.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "profile/copier.h"
#include "track/redact.h"

#define SMALLEST_STEP (10 * NS_PER_MS)

/* Less than the time after which the module takes the reader for stopped, and ends its holds. */
enum { BROKER_TIMEOUT_MS = RINGPROF_HOLD_MS * 2 / 3 };

struct declared_kind {
	const char *name;
	enum measure measure;
};

struct past_epoch {
	uint64_t epoch, until;
};

static string_id add_command(struct segment *segment)
{
	struct bytes line = { 0 };

	for (char **word = segment->settings->command; word && *word; word++)
		text_append(&line, " ", *word);

	char *text = text_finish(&line);
	string_id id = redact_string(segment, TEXT_PERSONAL, text);

	free(text);
	return id;
}

static void begin(struct segment *segment)
{
	const struct segment_settings *settings = segment->settings;
	struct profile *profile = &segment->profile;
	uint64_t start = segment->now + segment->epoch;
	struct utsname system = { 0 };

	profile_init(profile);
	uname(&system);

	struct origin origin = {
		.host = settings->host ? profile_add_string(profile, settings->host) :
					 redact_string(segment, TEXT_PERSONAL, system.nodename),
		.kernel = profile_add_string(profile, system.release),
		.architecture = profile_add_string(profile, ARCHITECTURE),
		.source = profile_add_string(profile, segment->source->name),
		.recorder = profile_add_string(profile, RINGPROF_VERSION),
		.command = add_command(segment),
		.tags = profile_add_string(profile, settings->tags ? settings->tags : ""),
		.cpus = (uint32_t)get_nprocs_conf(),
		.frequency = segment->source->settings->frequency,
	};

	segment->number++;
	segment->began = segment->now;
	segment->spans_step = false;
	segment->origin = profile_add_origin(profile, origin);
	vec_push(&profile->intervals, (struct interval){ start, start, segment->origin });
	vec_for_each(kind, &segment->declared_kinds)
		segment_kind(segment, kind->name, kind->measure);
}

static void end(struct segment *segment)
{
	map_for_each(slot, &segment->caches) {
		map_deinit(slot->pointer);
		free(slot->pointer);
	}
	map_deinit(&segment->caches);
	map_deinit(&segment->constants);
	map_deinit(&segment->kinds);
	arena_deinit(&segment->arena);
	segment->carried_bytes = 0;
}

/* Being preempted between the two clocks would shift every time, so the quickest try counts. */
static uint64_t find_epoch(struct sample_source *source)
{
	uint64_t quickest = UINT64_MAX, epoch = 0;

	for (int try = 0; try < 3; try++) {
		uint64_t before = clock_ns(CLOCK_REALTIME), now = source->now(source);
		uint64_t after = clock_ns(CLOCK_REALTIME);

		if (after - before < quickest) {
			quickest = after - before;
			epoch = after - now;
		}
	}
	return epoch;
}

int64_t segment_find_step(struct segment *segment)
{
	if (read(segment->clock_fd, &(uint64_t){ 0 }, sizeof(uint64_t)) >= 0 || errno != ECANCELED)
		return 0;

	int64_t step = (int64_t)(find_epoch(segment->source) - segment->epoch);

	return (uint64_t)llabs(step) < SMALLEST_STEP ? 0 : step;
}

void segment_take_step(struct segment *segment, int64_t step)
{
	vec_push(&segment->past_epochs, (struct past_epoch){ segment->epoch, segment->now });
	segment->epoch += (uint64_t)step;
	segment->spans_step = segment->now > segment->began;
	segment_warn(segment, "the clock jumped by %+.3f s, as when it is set or after a suspend",
		     (double)step / NS_PER_S);
}

uint64_t segment_wall_time(const struct segment *segment, uint64_t time)
{
	const struct past_epoch *past = segment->past_epochs.items;
	uint64_t epoch = segment->epoch;

	for (size_t i = segment->past_epochs.count; i-- && time <= past[i].until;)
		epoch = past[i].epoch;
	return time + epoch;
}

void segment_init(struct segment *segment, const struct segment_settings *settings,
		  struct sample_source *source, struct child *broker)
{
	*segment = (struct segment){ .settings = settings, .source = source };
	broker_channel_init(&segment->channel, broker, BROKER_TIMEOUT_MS);
	/* This timer never expires. It is there to be cancelled. */
	segment->clock_fd = timerfd_create(CLOCK_REALTIME, TFD_NONBLOCK | TFD_CLOEXEC);
	timerfd_settime(segment->clock_fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET,
			&(struct itimerspec){ .it_value.tv_sec = INT64_MAX }, NULL);
	segment->epoch = find_epoch(source);
	segment->now = source->now(source);
	begin(segment);
}

void segment_deinit(struct segment *segment)
{
	end(segment);
	profile_deinit(&segment->profile);
	close_if_open(segment->clock_fd);
	vec_free(&segment->past_epochs);
	vec_free(&segment->declared_kinds);
	broker_channel_deinit(&segment->channel);
}

static void carry_held_events(struct segment *segment, const struct profile *last)
{
	struct copier copier;

	copier_init(&copier, last, &segment->profile, false);
	for (struct held_event *held = LIST_FIRST(&segment->held); held;
	     held = LIST_NEXT(held, link)) {
		struct event *event = &held->event;

		event->thread = copy_thread(&copier, event->thread);
		event->stack = copy_stack(&copier, event->stack);
		event->fields = copy_fields(&copier, event->fields);
		event->kind = copy_kind(&copier, event->kind);
	}
	copier_deinit(&copier);
	segment->carried_bytes = segment_size(segment);
}

void segment_begin_next(struct segment *segment)
{
	struct profile last = segment->profile;

	end(segment);
	begin(segment);
	if (!LIST_EMPTY(&segment->held))
		carry_held_events(segment, &last);
	profile_deinit(&last);
}

struct held_event *segment_hold(struct segment *segment, struct event event, uint64_t note)
{
	struct held_event *held = alloc_zeroed(1, sizeof(*held));

	*held = (struct held_event){ .event = event, .note = note };
	LIST_INSERT_HEAD(&segment->held, held, link);
	return held;
}

struct event segment_release(struct held_event *held)
{
	struct event event = held->event;

	LIST_REMOVE(held, link);
	free(held);
	return event;
}

size_t segment_size(const struct segment *segment)
{
	const struct profile *profile = &segment->profile;
	size_t interned = profile_stack_count(profile) + profile->strings.entries.count +
			  profile->field_lists.entries.count;

	return profile->stacks.arena.size - segment->carried_bytes + profile->strings.arena.size +
	       profile->field_lists.arena.size + segment->arena.size + interned * 32 +
	       (profile->frames.count + profile->threads.count) * 80 +
	       profile->processes.count * 128;
}

struct map *segment_add_cache(struct segment *segment, const void *owner)
{
	struct map *cache = alloc_zeroed(1, sizeof(*cache));

	map_put_pointer(&segment->caches, (uintptr_t)owner, cache);
	return cache;
}

void segment_drop_cache(struct segment *segment, const void *owner)
{
	struct map *cache = segment_cache(segment, owner);

	map_remove(&segment->caches, (uintptr_t)owner);
	map_deinit(cache);
	free(cache);
}

string_id segment_constant(struct segment *segment, const char *text)
{
	string_id id = (string_id)map_get(&segment->constants, (uintptr_t)text);

	if (!id && (id = profile_add_string(&segment->profile, text)))
		map_put(&segment->constants, (uintptr_t)text, id);
	return id;
}

uint16_t segment_kind(struct segment *segment, const char *name, enum measure measure)
{
	uint64_t known = map_get(&segment->kinds, (uintptr_t)name);

	if (known)
		return (uint16_t)(known - 1);

	uint16_t kind = profile_add_kind(&segment->profile,
					 (struct kind){ segment_constant(segment, name), measure });

	map_put(&segment->kinds, (uintptr_t)name, kind + 1U);
	return kind;
}

void segment_declare_kind(struct segment *segment, const char *name, enum measure measure)
{
	vec_push(&segment->declared_kinds, (struct declared_kind){ name, measure });
	segment_kind(segment, name, measure);
}

struct field segment_text_field(struct segment *segment, const char *name, const char *text)
{
	return segment_field(segment, name, FIELD_STRING,
			     profile_add_string(&segment->profile, text));
}

void segment_warn(struct segment *segment, const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	profile_add_warning(&segment->profile, text);
}

uint32_t segment_machine_thread(struct segment *segment)
{
	struct profile *profile = &segment->profile;
	/* The idle task has pid 0 too, and starts at the epoch. */
	struct process process = { .start = segment_wall_time(segment, 1),
				   .origin = segment->origin,
				   .name = segment_constant(segment, "[machine]") };

	return profile_add_thread(profile,
				  (struct thread){ .process = profile_add_process(profile, process),
						   .name = process.name });
}

void segment_add_instant(struct segment *segment, const char *kind, uint32_t thread, uint64_t time,
			 const struct field *fields, size_t count)
{
	vec_push(&segment->profile.events,
		 (struct event){ .time = time + segment->epoch,
				 .weight = 1,
				 .thread = thread,
				 .fields = profile_add_fields(&segment->profile, fields, count),
				 .kind = segment_kind(segment, kind, MEASURE_COUNT) });
}

uint32_t segment_add_module(struct segment *segment, enum module_kind kind, const char *path,
			    const char *build_id)
{
	struct module module = {
		.kind = kind,
		.path = redact_string(segment, TEXT_PATH, path),
		.build_id = profile_add_string(&segment->profile, build_id),
	};

	return profile_add_module(&segment->profile, module);
}

uint32_t segment_add_pseudo_frame(struct segment *segment, enum module_kind kind,
				  const char *module, uint64_t address, string_id name)
{
	uint32_t frame = profile_add_frame(&segment->profile,
					   segment_add_module(segment, kind, module, ""), address);

	profile_name_frame(&segment->profile, frame, 0, &(struct location){ .function = name }, 1);
	return frame;
}
