// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chrome's trace events, for Perfetto. It has no use for samples, so a run of them becomes nested
 * slices, each exactly as long as its samples weigh. Slices on one thread must nest, so every kind
 * with a duration has a row of its own beside the thread.
 */
#include <inttypes.h>

#include "base/text.h"
#include "export/encode.h"
#include "export/export.h"
#include "export/paths.h"
#include "export/tracks.h"
#include "profile/fields.h"

enum { MICROSECOND_DECIMALS = 3 };

struct chrome {
	const struct view *view;
	FILE *out;
	struct tracks tracks;
	uint64_t start;
	size_t written;
	struct path path;
};

struct row {
	uint32_t pid, tid;
};

/* Leaves the event's object open. */
static void begin_event(struct chrome *chrome, char phase, struct row row, uint64_t time)
{
	fprintf(chrome->out, "%s\n{\"ph\":\"%c\",\"pid\":%u,\"tid\":%u,\"ts\":",
		json_separator(chrome->written++), phase, row.pid, row.tid);
	json_write_time(chrome->out, time - chrome->start, MICROSECOND_DECIMALS);
}

static void write_names(struct chrome *chrome, const char *name, const char *category)
{
	json_write_member(chrome->out, ",", "name", name);
	json_write_member(chrome->out, ",", "cat", category);
}

static void name_row(struct chrome *chrome, struct row row, const char *what, const char *name)
{
	begin_event(chrome, 'M', row, chrome->start);
	json_write_member(chrome->out, ",", "name", what);
	json_write_member(chrome->out, ",\"args\":{", "name", name);
	fputs("}}", chrome->out);
}

static void write_frame(struct chrome *chrome, char phase, struct row row, uint64_t time,
			uint32_t entry)
{
	begin_event(chrome, phase, row, time);
	write_names(chrome, view_function(chrome->view, entry)->name,
		    category_names[entry_category(view_entry(chrome->view, entry))]);
	putc('}', chrome->out);
}

static size_t shared_depth(const struct view *view, const struct path *a, const struct path *b)
{
	size_t depth = 0;

	while (depth < a->count && depth < b->count &&
	       view_entry(view, a->items[depth])->function ==
		       view_entry(view, b->items[depth])->function)
		depth++;
	return depth;
}

static void close_frames(struct chrome *chrome, struct row row, uint64_t time, struct path *open,
			 size_t kept)
{
	while (open->count > kept)
		write_frame(chrome, 'E', row, time, open->items[--open->count]);
}

/*
 * The timer fires anywhere within each period, so a sample less than a period after the last one's
 * end continues it: only a longer gap means that the thread did not run.
 */
static void write_samples(struct chrome *chrome, const struct track *track)
{
	struct row row = { track->pid, track->tid };
	struct path open = { 0 }, *path = &chrome->path;
	uint64_t now = 0;

	vec_for_each(item, &track->events) {
		const struct event *event = *item;

		if (event_measure(chrome->view->profile, event) != MEASURE_SAMPLED)
			continue;
		if (!open.count || (event->time > now && event->time - now >= event->weight)) {
			close_frames(chrome, row, now, &open, 0);
			now = event->time;
		}
		view_expand(chrome->view, event->stack, path);
		close_frames(chrome, row, now, &open, shared_depth(chrome->view, &open, path));
		while (open.count < path->count) {
			write_frame(chrome, 'B', row, now, path->items[open.count]);
			vec_push(&open, path->items[open.count]);
		}
		now += event->weight;
	}
	close_frames(chrome, row, now, &open, 0);
	vec_free(&open);
}

static void write_stack(struct chrome *chrome, uint32_t stack)
{
	struct bytes text = { 0 };

	view_expand(chrome->view, stack, &chrome->path);
	vec_for_each(id, &chrome->path) {
		const char *name = view_function(chrome->view, *id)->name;

		vec_append(&text, name, strlen(name));
		vec_push(&text, id + 1 < chrome->path.items + chrome->path.count ? ';' : '\0');
	}
	json_write_member(chrome->out, "", "stack", (char *)text.items);
	vec_free(&text);
}

/* Closes the event's object. */
static void write_details(struct chrome *chrome, const struct event *event)
{
	const struct profile *profile = chrome->view->profile;
	size_t count;
	const struct field *fields = profile_fields(profile, event->fields, &count);
	FILE *out = chrome->out;

	write_names(chrome, event_title(profile, event), event_kind_name(profile, event));
	fprintf(out, ",\"args\":{\"cpu\":%u", event->cpu);
	if (event_measure(profile, event) == MEASURE_COUNT && event->weight != 1)
		fprintf(out, ",\"weight\":%" PRIu64, event->weight);
	if (profile_stack(profile, event->stack)->depth) {
		putc(',', out);
		write_stack(chrome, event->stack);
	}
	for (size_t i = 0; i < count; i++) {
		putc(',', out);
		text_write_json(out, profile_string(profile, fields[i].name));
		putc(':', out);
		json_write_field(out, profile, &fields[i]);
	}
	fputs("}}", out);
}

/* For what overlaps its neighbours without nesting in them. */
static void write_unnested(struct chrome *chrome, struct row row, const struct event *event)
{
	const struct profile *profile = chrome->view->profile;
	size_t id = chrome->written;

	begin_event(chrome, 'b', row, event->time);
	fprintf(chrome->out, ",\"id\":\"0x%zx\"", id);
	write_details(chrome, event);
	begin_event(chrome, 'e', row, event->time + event->weight);
	write_names(chrome, event_title(profile, event), event_kind_name(profile, event));
	fprintf(chrome->out, ",\"id\":\"0x%zx\"}", id);
}

static void write_durations(struct chrome *chrome, const struct track *track, size_t kind)
{
	struct row row = { .pid = track->pid };
	VEC(uint64_t) ends = { 0 }; /* of the slices that are open */

	vec_for_each(item, &track->events) {
		const struct event *event = *item;
		uint64_t end = event->time + event->weight;

		if (event->kind != kind)
			continue;
		if (!row.tid) {
			char *name = alloc_printf("%s: %s", track->name,
						  event_kind_name(chrome->view->profile, event));

			row.tid = tracks_spare_id(&chrome->tracks);
			name_row(chrome, row, "thread_name", name);
			free(name);
		}
		while (ends.count && ends.items[ends.count - 1] <= event->time)
			ends.count--;
		if (ends.count && ends.items[ends.count - 1] < end) {
			write_unnested(chrome, row, event);
			continue;
		}
		vec_push(&ends, end);
		begin_event(chrome, 'X', row, event->time);
		fputs(",\"dur\":", chrome->out);
		json_write_time(chrome->out, event->weight, MICROSECOND_DECIMALS);
		write_details(chrome, event);
	}
	vec_free(&ends);
}

static void write_instants(struct chrome *chrome, const struct track *track)
{
	const struct profile *profile = chrome->view->profile;
	struct row row = { track->pid, track->tid };
	double value;

	vec_for_each(item, &track->events) {
		const struct event *event = *item;

		if (event_measure(profile, event) != MEASURE_COUNT)
			continue;
		if (event_counter_value(profile, event, &value)) {
			begin_event(chrome, 'C', row, event->time);
			write_names(chrome, event_title(profile, event), KIND_COUNTER);
			fprintf(chrome->out, ",\"args\":{\"value\":%.17g}}", value);
		} else {
			begin_event(chrome, 'i', row, event->time);
			fputs(",\"s\":\"t\"", chrome->out);
			write_details(chrome, event);
		}
	}
}

static void write_chrome(const struct view *view, FILE *out)
{
	const struct profile *profile = view->profile;
	struct chrome chrome = { .view = view, .out = out, .start = export_start(view) };

	tracks_init(&chrome.tracks, view);
	fputs("{\"traceEvents\":[", out);
	vec_for_each(track, &chrome.tracks) {
		struct row row = { track->pid, track->tid };

		if (track_starts_process(&chrome.tracks, track))
			name_row(&chrome, row, "process_name", track_process_name(track, profile));
		name_row(&chrome, row, "thread_name", track->name);
		write_samples(&chrome, track);
		write_instants(&chrome, track);
		for (size_t kind = 0; kind < profile->kinds.count; kind++)
			if (view->kinds[kind] &&
			    profile->kinds.items[kind].measure == MEASURE_DURATION)
				write_durations(&chrome, track, kind);
	}
	fputs("\n],\"displayTimeUnit\":\"ms\"}\n", out);
	tracks_deinit(&chrome.tracks);
	vec_free(&chrome.path);
}

const struct export_format chrome_format = {
	.name = "chrome",
	.patterns = { "*.trace.json", "*.chrome.json", "*.perfetto.json", "trace.json" },
	.files = { { .write = write_chrome } },
	.in_order = true,
	.many_kinds = true,
};
