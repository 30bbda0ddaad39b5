// SPDX-License-Identifier: GPL-2.0-only
/*
 * Chrome's trace events, for Perfetto. It does not show samples, so a run of them becomes nested
 * slices, each exactly as long as its samples weigh. Slices on one thread must nest, so every kind
 * with a duration has a row of its own beside the thread.
 */

#include "base/text.h"
#include "export/encode.h"
#include "export/export.h"
#include "export/paths.h"
#include "export/tracks.h"
#include "profile/fields.h"

enum { MICROSECOND_DECIMALS = 3 };

struct chrome {
	const struct view *view;
	struct json *json;
	struct tracks tracks;
	uint64_t start;
	size_t written;
	struct path path;
};

struct row {
	uint32_t pid, tid;
};

/* Leaves the event's object open. */
static void begin_event(struct chrome *chrome, const char *phase, struct row row, uint64_t time)
{
	chrome->written++;
	json_object(chrome->json, NULL);
	json_string(chrome->json, "ph", phase);
	json_uint(chrome->json, "pid", row.pid);
	json_uint(chrome->json, "tid", row.tid);
	json_decimal(chrome->json, "ts", time - chrome->start, MICROSECOND_DECIMALS);
}

static void write_names(struct chrome *chrome, const char *name, const char *category)
{
	json_string(chrome->json, "name", name);
	json_string(chrome->json, "cat", category);
}

static void name_row(struct chrome *chrome, struct row row, const char *what, const char *name)
{
	begin_event(chrome, "M", row, chrome->start);
	json_string(chrome->json, "name", what);
	json_object(chrome->json, "args");
	json_string(chrome->json, "name", name);
	json_end(chrome->json);
	json_end(chrome->json);
}

static void begin_slice(struct chrome *chrome, struct row row, uint64_t time, uint64_t length)
{
	begin_event(chrome, "X", row, time);
	json_decimal(chrome->json, "dur", length, MICROSECOND_DECIMALS);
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

/* A sample's place on its thread's row. */
struct step {
	uint64_t start, end;
	uint32_t stack;
	uint32_t shared; /* how many of its frames continue those of the step before */
};

struct steps {
	VEC_FIELDS(struct step);
};

/*
 * The timer fires anywhere within each period, so a sample less than a period after the last one's
 * end continues it: only a longer gap means that the thread did not run.
 */
static void place_samples(const struct view *view, const struct track *track, struct steps *steps)
{
	struct path paths[2] = { 0 };
	uint64_t now = 0;

	vec_for_each(item, &track->events) {
		const struct event *event = *item;
		struct step step = { .start = event->time, .stack = event->stack };

		if (event_measure(view->profile, event) != MEASURE_SAMPLED)
			continue;
		view_expand(view, event->stack, &paths[steps->count % 2]);
		if (steps->count && (event->time <= now || event->time - now < event->weight)) {
			step.start = now;
			step.shared = (uint32_t)shared_depth(view, &paths[0], &paths[1]);
		}
		step.end = now = step.start + event->weight;
		vec_push(steps, step);
	}
	vec_free(&paths[0]);
	vec_free(&paths[1]);
}

static void write_samples(struct chrome *chrome, const struct track *track, struct row row)
{
	const struct view *view = chrome->view;
	struct steps steps = { 0 };

	place_samples(view, track, &steps);
	vec_for_each(step, &steps) {
		view_expand(view, step->stack, &chrome->path);
		for (size_t depth = step->shared; depth < chrome->path.count; depth++) {
			uint32_t entry = chrome->path.items[depth];
			const struct step *last = step;

			while (last + 1 < steps.items + steps.count && last[1].shared > depth)
				last++;
			begin_slice(chrome, row, step->start, last->end - step->start);
			write_names(chrome, view_function(view, entry)->name,
				    category_names[entry_category(view_entry(view, entry))]);
			json_end(chrome->json);
		}
	}
	vec_free(&steps);
}

static void write_stack(struct chrome *chrome, uint32_t stack)
{
	struct bytes text = { 0 };

	view_expand(chrome->view, stack, &chrome->path);
	vec_for_each(id, &chrome->path)
		text_append(&text, ";", view_function(chrome->view, *id)->name);
	json_string(chrome->json, "stack", text_finish(&text));
	vec_free(&text);
}

/* Closes the event's object. */
static void write_details(struct chrome *chrome, const struct event *event)
{
	const struct profile *profile = chrome->view->profile;

	write_names(chrome, view_title(chrome->view, event), event_kind_name(profile, event));
	json_object(chrome->json, "args");
	json_uint(chrome->json, "cpu", event->cpu);
	export_write_weight(profile, event, chrome->json);
	/* A call needs no stack, since the slices around it show its callers. */
	if (event_has_frames(profile, event) && event->kind != chrome->view->call_kind)
		write_stack(chrome, event->stack);
	event_write_fields_json(profile, event, chrome->json);
	json_end(chrome->json);
	json_end(chrome->json);
}

/* An event that overlaps another without nesting in it becomes an asynchronous pair. */
static void write_unnested(struct chrome *chrome, struct row row, const struct event *event)
{
	const struct profile *profile = chrome->view->profile;
	struct short_text id = text_format("0x%zx", chrome->written);

	begin_event(chrome, "b", row, event->time);
	json_string(chrome->json, "id", id.text);
	write_details(chrome, event);
	begin_event(chrome, "e", row, event->time + event->weight);
	write_names(chrome, view_title(chrome->view, event), event_kind_name(profile, event));
	json_string(chrome->json, "id", id.text);
	json_end(chrome->json);
}

static void write_durations(struct chrome *chrome, const struct track *track, size_t kind)
{
	struct row row = { .pid = track->pid };
	VEC(uint64_t) ends = { 0 }; /* of the slices that are open */

	vec_for_each(item, &track->events) {
		const struct event *event = *item;
		uint64_t end = event->time + event->weight;

		if (event->kind != kind || !view_is_slice(chrome->view, event))
			continue;
		if (!row.tid) {
			char *name = alloc_printf("%s: %s", track->name,
						  event_kind_name(chrome->view->profile, event));

			row.tid = chrome->tracks.spare_id++;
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
		begin_slice(chrome, row, event->time, event->weight);
		write_details(chrome, event);
	}
	vec_free(&ends);
}

static void write_instants(struct chrome *chrome, const struct track *track, struct row row)
{
	const struct profile *profile = chrome->view->profile;
	double value;

	vec_for_each(item, &track->events) {
		const struct event *event = *item;

		if (measure_is_time(event_measure(profile, event)))
			continue;
		if (event_counter_value(profile, event, &value)) {
			begin_event(chrome, "C", row, event->time);
			write_names(chrome, view_title(chrome->view, event), KIND_COUNTER);
			json_object(chrome->json, "args");
			json_number(chrome->json, "value", "%.17g", value);
			json_end(chrome->json);
			json_end(chrome->json);
		} else {
			begin_event(chrome, "i", row, event->time);
			json_string(chrome->json, "s", "t");
			write_details(chrome, event);
		}
	}
}

static void write_chrome(const struct view *view, FILE *out)
{
	const struct profile *profile = view->profile;
	struct json json = { .out = out };
	struct chrome chrome = { .view = view, .json = &json, .start = export_start(view) };

	tracks_init(&chrome.tracks, view);
	json_object(&json, NULL);
	json_array(&json, "traceEvents");
	json_lines(&json);
	vec_for_each(track, &chrome.tracks) {
		struct row row = { track->pid, track->tid };

		if (track->starts_process)
			name_row(&chrome, row, "process_name", track->process_name);
		name_row(&chrome, row, "thread_name", track->name);
		write_samples(&chrome, track, row);
		write_instants(&chrome, track, row);
		for (size_t kind = 0; kind < profile->kinds.count; kind++)
			if (view->kinds[kind] &&
			    profile->kinds.items[kind].measure == MEASURE_DURATION)
				write_durations(&chrome, track, kind);
	}
	json_end(&json);
	json_string(&json, "displayTimeUnit", "ms");
	json_end(&json);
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
