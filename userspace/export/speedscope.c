// SPDX-License-Identifier: GPL-2.0-only
/*
 * speedscope's JSON: a table of functions, and for each thread its weighted samples in time order,
 * then a profile for each other kind. Those with a duration are slices, at their true times.
 */
#include <inttypes.h>

#include "export/encode.h"
#include "export/export.h"
#include "export/tracks.h"
#include "profile/fields.h"

struct name {
	const char *name, *file;
};

struct slice {
	uint32_t frame;
	uint64_t end;
};

struct speedscope {
	const struct view *view;
	FILE *out;
	uint64_t start;
	VEC(struct name) frames;
	struct map numbers; /* from the address of a name to its frame, plus one */
	size_t profile_count, step_count;
	VEC(struct slice) open;
	struct path path;
};

static uint32_t add_frame(struct speedscope *writer, const char *name, const char *file)
{
	uint64_t number = map_get(&writer->numbers, (uintptr_t)name);

	if (!number) {
		vec_push(&writer->frames, (struct name){ name, file });
		map_put(&writer->numbers, (uintptr_t)name, number = writer->frames.count);
	}
	return (uint32_t)number - 1;
}

/* Leaves in `path` the frames of the event's stack, or its title if that says more. */
static void find_frames(struct speedscope *writer, const struct event *event)
{
	const struct view *view = writer->view;

	if (event->kind == view->span_kind ||
	    (!event_has_frames(view->profile, event) && !export_is_sample(view, event))) {
		writer->path.count = 0;
		vec_push(&writer->path, add_frame(writer, view_title(view, event), ""));
		return;
	}
	view_expand(view, event->stack, &writer->path);
	vec_for_each(id, &writer->path) {
		const struct function *function = view_function(view, *id);

		*id = add_frame(writer, function->name,
				*function->file ? function->file : function->module);
	}
}

/* `kind` is NULL for the thread's samples. */
static void begin_profile(struct speedscope *writer, const struct track *track, const char *type,
			  const char *kind)
{
	const struct profile *profile = writer->view->profile;
	char *name = alloc_printf("%s (%u)%s%s", track->name,
				  profile->threads.items[track->events.items[0]->thread].tid,
				  kind ? ": " : "", kind ? kind : "");

	fprintf(writer->out, "%s\n{\"type\":\"%s\"", json_comma(writer->profile_count++), type);
	json_write_member(writer->out, ",", "name", name);
	free(name);
}

static void write_samples(struct speedscope *writer, const struct event_list *events)
{
	bool counted = !measure_is_time(event_measure(writer->view->profile, events->items[0]));
	FILE *out = writer->out;
	uint64_t weight = 0;

	vec_for_each(event, events)
		weight += (*event)->weight;
	fprintf(out, ",\"unit\":\"%s\",\"startValue\":0,\"endValue\":%" PRIu64 ",\"samples\":[",
		counted ? "none" : "nanoseconds", weight);
	for (size_t i = 0; i < events->count; i++) {
		fputs(json_comma(i), out);
		find_frames(writer, events->items[i]);
		for (size_t k = 0; k < writer->path.count; k++)
			fprintf(out, "%c%u", k ? ',' : '[', writer->path.items[k]);
		putc(']', out);
	}
	fputs("],\"weights\":[", out);
	for (size_t i = 0; i < events->count; i++)
		fprintf(out, "%s%" PRIu64, json_comma(i), events->items[i]->weight);
	fputs("]}", out);
}

static void write_step(struct speedscope *writer, char type, uint32_t frame, uint64_t time)
{
	fprintf(writer->out, "%s{\"type\":\"%c\",\"frame\":%u,\"at\":%" PRIu64 "}",
		json_comma(writer->step_count++), type, frame, time - writer->start);
}

static void close_slices(struct speedscope *writer, uint64_t time)
{
	for (; writer->open.count; writer->open.count--) {
		const struct slice *last = &writer->open.items[writer->open.count - 1];

		if (last->end > time)
			break;
		write_step(writer, 'C', last->frame, last->end);
	}
}

/* Slices must nest, so one that outlasts another in which it starts is cut short. */
static void write_slices(struct speedscope *writer, const struct event_list *events)
{
	const struct path *path = &writer->path;
	uint64_t last_end = 0;

	fputs(",\"unit\":\"nanoseconds\",\"events\":[", writer->out);
	writer->step_count = 0;
	vec_for_each(item, events) {
		const struct event *event = *item;
		uint64_t end = event->time + event->weight;

		close_slices(writer, event->time);
		find_frames(writer, event);

		size_t open = writer->open.count;

		if (open && writer->open.items[open - 1].end < end)
			end = writer->open.items[open - 1].end;
		/* A call's callers are open already, but for those that never returned. */
		for (size_t i = open < path->count ? open : path->count - 1; i < path->count; i++) {
			write_step(writer, 'O', path->items[i], event->time);
			vec_push(&writer->open, (struct slice){ path->items[i], end });
		}
		last_end = end > last_end ? end : last_end;
	}
	close_slices(writer, UINT64_MAX);
	fprintf(writer->out, "],\"startValue\":%" PRIu64 ",\"endValue\":%" PRIu64 "}",
		events->items[0]->time - writer->start, last_end - writer->start);
}

static void write_track(struct speedscope *writer, const struct track *track)
{
	const struct view *view = writer->view;
	const struct profile *profile = view->profile;
	struct event_list samples = { 0 };
	struct event_list *others = alloc_zeroed(profile->kinds.count, sizeof(*others));
	double value;

	vec_for_each(event, &track->events) {
		if (export_is_sample(view, *event))
			vec_push(&samples, *event);
		else if (export_is_single(view, *event) &&
			 !event_counter_value(profile, *event, &value))
			vec_push(&others[(*event)->kind], *event);
	}
	if (samples.count) {
		begin_profile(writer, track, "sampled", NULL);
		write_samples(writer, &samples);
	}
	for (size_t kind = 0; kind < profile->kinds.count; kind++) {
		bool lasts = profile->kinds.items[kind].measure == MEASURE_DURATION;

		if (!others[kind].count)
			continue;
		begin_profile(writer, track, lasts ? "evented" : "sampled",
			      profile_string(profile, profile->kinds.items[kind].name));
		(lasts ? write_slices : write_samples)(writer, &others[kind]);
		vec_free(&others[kind]);
	}
	vec_free(&samples);
	free(others);
}

static void write_speedscope(const struct view *view, FILE *out)
{
	struct speedscope writer = { .view = view, .out = out, .start = export_start(view) };
	struct tracks tracks;

	tracks_init(&tracks, view);
	fputs("{\"$schema\":\"https://www.speedscope.app/file-format-schema.json\","
	      "\"exporter\":\"ringprof " RINGPROF_VERSION "\",\"activeProfileIndex\":0",
	      out);
	json_write_member(out, ",", "name", export_title(view->profile));
	fputs(",\"profiles\":[", out);
	vec_for_each(track, &tracks)
		write_track(&writer, track);
	fputs("],\n\"shared\":{\"frames\":[", out);
	vec_for_each(frame, &writer.frames) {
		json_write_member(out, frame == writer.frames.items ? "\n{" : ",\n{", "name",
				  frame->name);
		if (*frame->file)
			json_write_member(out, ",", "file", frame->file);
		putc('}', out);
	}
	fputs("]}}\n", out);

	tracks_deinit(&tracks);
	vec_free(&writer.frames);
	map_deinit(&writer.numbers);
	vec_free(&writer.open);
	vec_free(&writer.path);
}

const struct export_format speedscope_format = {
	.name = "speedscope",
	.patterns = { "*.speedscope.json", "*.speedscope", "speedscope.json" },
	.files = { { .write = write_speedscope } },
	.in_order = true,
	.many_kinds = true,
};
