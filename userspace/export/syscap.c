// SPDX-License-Identifier: GPL-2.0-only
/*
 * Sysprof's capture, in the records that version 3.46 and later ones share. Functions get made-up
 * addresses that "JIT map" records name, so no binary is needed. Samples have no weights, so a
 * heavy one is repeated. Other events are marks and counters.
 *
 * Sysprof's own writer is not used: Debian packs it with the whole of GTK's headers.
 */
#include <assert.h>
#include <time.h>

#include "base/clock.h"
#include "export/encode.h"
#include "export/export.h"
#include "export/tracks.h"
#include "profile/fields.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the header says little-endian");

#define SYSCAP_MAGIC 0xfdca975e
#define JIT_ADDRESSES UINT64_C(0xe000000000000000)

enum { VERSION_1_LITTLE_ENDIAN = 0x101, COUNTER_IS_REAL = 1 << 24, ANY_CPU = -1 };

/* A record's length has 16 bits. */
enum { MAX_TEXT = 65000, MAX_DEPTH = 8180 };

enum syscap_type {
	SYSCAP_SAMPLE = 2,
	SYSCAP_PROCESS = 4,
	SYSCAP_JIT_MAP = 7,
	SYSCAP_DEFINE_COUNTERS = 8,
	SYSCAP_SET_COUNTERS = 9,
	SYSCAP_MARK = 10,
};

struct file_header {
	uint32_t magic, version;
	char date[64];
	uint64_t start, end;
	char unused[168];
};

/* Its record is padded to a multiple of 8 bytes. */
struct record_header {
	uint16_t size;
	int16_t cpu;
	uint32_t pid;
	uint64_t time;
	uint32_t type, unused;
};

struct counter_definition {
	uint64_t count;
	char category[32], name[32], description[52];
	uint32_t id_and_type;
	double value;
};

struct counter_values {
	uint64_t groups;
	uint32_t ids[8];
	double values[8];
};

struct mark {
	uint64_t duration;
	char group[24], name[40];
};

struct syscap {
	const struct view *view;
	FILE *out;
	struct rounding rounding;
	struct bytes body; /* of the record being made */
	struct path path;
	bool *named; /* by function */
	struct interner counters;
};

/* The length of as much of the text as fits in `room` bytes, in whole characters. */
static size_t fitting_length(const char *text, size_t room)
{
	size_t length = strnlen(text, room);

	while (length && (text[length] & 0xc0) == 0x80)
		length--;
	return length;
}

/* `room` must be zeroed. */
static void copy_text(char *room, size_t size, const char *text)
{
	memcpy(room, text, fitting_length(text, size - 1));
}

static void put_text(struct syscap *syscap, const char *text)
{
	vec_append(&syscap->body, text, fitting_length(text, MAX_TEXT));
	vec_push(&syscap->body, '\0');
}

#define put_value(syscap, value) vec_append(&(syscap)->body, &(value), sizeof(value))

/* The body is left in place, so that a sample can be repeated. */
static void write_record(struct syscap *syscap, enum syscap_type type, int cpu, uint32_t pid,
			 uint64_t time)
{
	vec_extend(&syscap->body, (syscap->body.count + 7) & ~(size_t)7);

	struct record_header header = {
		(uint16_t)(sizeof(header) + syscap->body.count), (int16_t)cpu, pid, time, type, 0
	};

	fwrite_unlocked(&header, sizeof(header), 1, syscap->out);
	fwrite_unlocked(syscap->body.items, 1, syscap->body.count, syscap->out);
}

static uint64_t function_address(const struct view *view, uint32_t entry)
{
	return JIT_ADDRESSES + 1 + view_entry(view, entry)->function;
}

static void name_functions(struct syscap *syscap, const struct track *track, uint64_t time)
{
	static const uint32_t one = 1;

	vec_for_each(id, &syscap->path) {
		bool *named = &syscap->named[view_entry(syscap->view, *id)->function];
		uint64_t address = function_address(syscap->view, *id);

		if (*named)
			continue;
		*named = true;
		syscap->body.count = 0;
		put_value(syscap, one);
		put_value(syscap, address);
		put_text(syscap, view_function(syscap->view, *id)->name);
		write_record(syscap, SYSCAP_JIT_MAP, ANY_CPU, track->pid, time);
	}
}

static void write_sample(struct syscap *syscap, const struct track *track,
			 const struct event *event, uint64_t limit)
{
	const struct path *path = &syscap->path;
	uint64_t count = rounding_next(&syscap->rounding, event->weight);

	view_expand(syscap->view, event->stack, &syscap->path);
	name_functions(syscap, track, event->time);

	uint32_t depth = path->count < MAX_DEPTH ? (uint32_t)path->count : MAX_DEPTH;

	syscap->body.count = 0;
	put_value(syscap, depth);
	put_value(syscap, track->tid);
	for (size_t i = 1; i <= depth; i++) {
		uint64_t address = function_address(syscap->view, path->items[path->count - i]);

		put_value(syscap, address);
	}
	for (uint64_t k = 0; k < count; k++)
		write_record(syscap, SYSCAP_SAMPLE, event->cpu, track->pid,
			     repeat_time(event->time, limit, syscap->rounding.unit, k, count));
}

static void write_counter(struct syscap *syscap, const struct track *track,
			  const struct event *event, double value)
{
	const struct profile *profile = syscap->view->profile;
	const char *name = event_title(profile, event), *unit = event_text(profile, event, "unit");
	char *key = alloc_printf("%u %s", track->pid, name);
	size_t known = syscap->counters.entries.count;
	uint32_t id = 1 + interner_add(&syscap->counters, key, strlen(key));
	struct counter_values values = { 1, { id }, { value } };

	free(key);
	if (id > known) {
		struct counter_definition counter = { .count = 1,
						      .id_and_type = id | COUNTER_IS_REAL,
						      .value = value };

		copy_text(counter.category, sizeof(counter.category), track->process_name);
		copy_text(counter.name, sizeof(counter.name), name);
		copy_text(counter.description, sizeof(counter.description), *unit ? unit : name);
		syscap->body.count = 0;
		put_value(syscap, counter);
		write_record(syscap, SYSCAP_DEFINE_COUNTERS, ANY_CPU, track->pid, event->time);
	}
	syscap->body.count = 0;
	put_value(syscap, values);
	write_record(syscap, SYSCAP_SET_COUNTERS, ANY_CPU, track->pid, event->time);
}

static void write_mark(struct syscap *syscap, const struct track *track, const struct event *event)
{
	const struct profile *profile = syscap->view->profile;
	struct mark mark = { .duration = event_measure(profile, event) == MEASURE_DURATION ?
						 event->weight :
						 0 };
	char *message = event_fields_text(profile, event);

	copy_text(mark.group, sizeof(mark.group), event_kind_name(profile, event));
	copy_text(mark.name, sizeof(mark.name), view_title(syscap->view, event));
	syscap->body.count = 0;
	put_value(syscap, mark);
	put_text(syscap, message);
	write_record(syscap, SYSCAP_MARK, event->cpu, track->pid, event->time);
	free(message);
}

/* Returns the track of each of the profile's threads that has one; free() it. */
static const struct track **write_processes(struct syscap *syscap, const struct tracks *tracks)
{
	const struct profile *profile = syscap->view->profile;
	const struct track **owners = alloc_zeroed(profile->threads.count, sizeof(*owners));

	vec_for_each(track, tracks) {
		string_id command = track->process->command;

		vec_for_each(event, &track->events)
			owners[(*event)->thread] = track;
		if (!track->starts_process)
			continue;
		syscap->body.count = 0;
		put_text(syscap, command ? profile_string(profile, command) : track->process_name);
		write_record(syscap, SYSCAP_PROCESS, ANY_CPU, track->pid,
			     export_start(syscap->view));
	}
	return owners;
}

static void write_header(const struct view *view, FILE *out)
{
	struct file_header header = { .magic = SYSCAP_MAGIC,
				      .version = VERSION_1_LITTLE_ENDIAN,
				      .start = export_start(view),
				      .end = export_end(view) };
	time_t seconds = (time_t)(header.start / NS_PER_S);
	struct tm date;

	if (gmtime_r(&seconds, &date))
		strftime(header.date, sizeof(header.date), "%FT%TZ", &date);
	fwrite(&header, sizeof(header), 1, out);
}

static void write_syscap(const struct view *view, FILE *out)
{
	struct syscap syscap = {
		.view = view,
		.out = out,
		.rounding = rounding_start(export_sample_unit(view)),
		.named = alloc_zeroed(view->functions.count, sizeof(*syscap.named)),
	};
	struct tracks tracks;
	double value;

	tracks_init(&tracks, view);
	write_header(view, out);

	const struct track **owners = write_processes(&syscap, &tracks);

	for (size_t i = 0; i < view->events.count; i++) {
		const struct event *event = view->events.items[i];
		const struct track *track = owners[event->thread];
		uint64_t next =
			i + 1 < view->events.count ? view->events.items[i + 1]->time : event->time;

		if (export_is_sample(view, event))
			write_sample(&syscap, track, event,
				     event->kind == view->wait_kind ? event->time + event->weight :
								      next);
		if (event_counter_value(view->profile, event, &value))
			write_counter(&syscap, track, event, value);
		else if (export_is_single(view, event))
			write_mark(&syscap, track, event);
	}

	free(owners);
	tracks_deinit(&tracks);
	vec_free(&syscap.body);
	vec_free(&syscap.path);
	free(syscap.named);
	interner_deinit(&syscap.counters);
}

const struct export_format syscap_format = {
	.name = "syscap",
	.patterns = { "*.syscap" },
	.files = { { .write = write_syscap } },
	.binary = true,
	.in_order = true,
	.many_kinds = true,
	.unweighted = true,
};
