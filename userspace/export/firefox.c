// SPDX-License-Identifier: GPL-2.0-only
/*
 * The Firefox Profiler's Gecko format, version 29, which its importer brings up to date. Samples
 * have no weights there, so a heavy one is repeated. Other events are markers and counters.
 */
#include <inttypes.h>

#include "base/text.h"
#include "export/encode.h"
#include "export/export.h"
#include "export/paths.h"
#include "export/rounding.h"
#include "export/tracks.h"
#include "profile/fields.h"

enum { MILLISECOND_DECIMALS = 6 };

struct firefox {
	const struct view *view;
	FILE *out;
	struct tracks tracks;
	uint64_t start, end;
	struct rounding rounding;
	struct path path;
};

/* Each thread has its own. A row's number is its key's in the interner. */
struct tables {
	struct interner strings, frames, stacks;
	struct map known_stacks; /* from the profile's stack to its row, plus one */
};

struct frame_row {
	uint32_t function, category;
};

struct stack_row {
	uint32_t prefix; /* plus one; 0 for a root */
	uint32_t frame;
};

static void write_time(struct firefox *firefox, const char *prefix, uint64_t time)
{
	fputs(prefix, firefox->out);
	json_write_time(firefox->out, time - firefox->start, MILLISECOND_DECIMALS);
}

static uint32_t add_string(struct tables *tables, const char *text)
{
	return interner_add(&tables->strings, text, strlen(text));
}

/* The importer parses "function (in library)", and allows no bracket in the library. */
static uint32_t add_location(struct tables *tables, const struct function *function)
{
	if (!*function->module)
		return add_string(tables, function->name);

	char *library = alloc_string(text_basename(function->module));

	for (char *at = library; (at = strpbrk(at, "()"));)
		*at = *at == '(' ? '[' : ']';

	char *location = alloc_printf("%s (in %s)", function->name, library);
	uint32_t id = add_string(tables, location);

	free(location);
	free(library);
	return id;
}

static uint32_t add_stack(struct firefox *firefox, struct tables *tables, uint32_t stack)
{
	struct stack_row row = { .prefix = (uint32_t)map_get(&tables->known_stacks, stack) };

	if (row.prefix)
		return row.prefix - 1;
	view_expand(firefox->view, stack, &firefox->path);
	vec_for_each(id, &firefox->path) {
		const struct entry *entry = view_entry(firefox->view, *id);
		struct frame_row frame = { entry->function, entry_category(entry) };

		row.frame = interner_add(&tables->frames, &frame, sizeof(frame));
		row.prefix = 1 + interner_add(&tables->stacks, &row, sizeof(row));
	}
	map_put(&tables->known_stacks, stack, row.prefix);
	return row.prefix - 1;
}

static void write_samples(struct firefox *firefox, struct tables *tables, const struct track *track)
{
	size_t written = 0;

	fputs(",\n\"samples\":{\"schema\":{\"stack\":0,\"time\":1,\"eventDelay\":2},\"data\":[",
	      firefox->out);
	for (size_t i = 0; i < track->events.count; i++) {
		const struct event *event = track->events.items[i];

		if (!export_is_sample(firefox->view, event))
			continue;

		uint64_t count = rounding_next(&firefox->rounding, event->weight);
		uint64_t limit =
			i + 1 < track->events.count ? track->events.items[i + 1]->time : UINT64_MAX;

		for (uint64_t k = 0; k < count; k++) {
			fprintf(firefox->out, "%s[%u", json_comma(written++),
				add_stack(firefox, tables, event->stack));
			write_time(
				firefox, ",",
				repeat_time(event->time, limit, firefox->rounding.unit, k, count));
			fputs(",0]", firefox->out);
		}
	}
	fputs("]}", firefox->out);
}

static void write_marker(struct firefox *firefox, struct tables *tables, const struct track *track,
			 const struct event *event)
{
	const struct profile *profile = firefox->view->profile;
	bool lasts = event_measure(profile, event) == MEASURE_DURATION;
	char *fields = event_fields_text(profile, event);
	FILE *out = firefox->out;

	fprintf(out, "[%u", add_string(tables, view_title(firefox->view, event)));
	write_time(firefox, ",", event->time);
	if (lasts)
		write_time(firefox, ",", event->time + event->weight);
	else
		fputs(",null", out);
	fprintf(out, ",%d,%d,{\"type\":\"ringprof\"", lasts, CATEGORY_OTHER);
	json_write_member(out, ",", "kind", event_kind_name(profile, event));
	json_write_member(out, ",", "fields", fields);
	if (export_weight_key(profile, event))
		fprintf(out, ",\"%s\":%" PRIu64, export_weight_key(profile, event), event->weight);
	if (profile_stack(profile, event->stack)->depth) {
		fprintf(out,
			",\"stack\":{\"tid\":%u,\"samples\":{\"schema\":{\"stack\":0,\"time\":1},"
			"\"data\":[[%u",
			track->tid, add_stack(firefox, tables, event->stack));
		write_time(firefox, ",", event->time);
		fputs("]]}}", out);
	}
	fputs("}]", out);
	free(fields);
}

static void write_markers(struct firefox *firefox, struct tables *tables, const struct track *track)
{
	const struct profile *profile = firefox->view->profile;
	size_t written = 0;
	double value;

	fputs(",\n\"markers\":{\"schema\":{\"name\":0,\"startTime\":1,\"endTime\":2,\"phase\":3,"
	      "\"category\":4,\"data\":5},\"data\":[",
	      firefox->out);
	vec_for_each(event, &track->events) {
		if (!export_is_single(firefox->view, *event) ||
		    event_counter_value(profile, *event, &value))
			continue;
		fputs(json_comma(written++), firefox->out);
		write_marker(firefox, tables, track, *event);
	}
	fputs("]}", firefox->out);
}

static void write_tables(struct firefox *firefox, struct tables *tables)
{
	FILE *out = firefox->out;

	fputs(",\n\"stackTable\":{\"schema\":{\"prefix\":0,\"frame\":1},\"data\":[", out);
	for (size_t i = 0; i < tables->stacks.entries.count; i++) {
		const struct stack_row *row = tables->stacks.entries.items[i].data;

		if (row->prefix)
			fprintf(out, "%s[%u,%u]", json_comma(i), row->prefix - 1, row->frame);
		else
			fprintf(out, "%s[null,%u]", json_comma(i), row->frame);
	}
	fputs("]},\n\"frameTable\":{\"schema\":{\"location\":0,\"relevantForJS\":1,"
	      "\"innerWindowID\":2,\"implementation\":3,\"line\":4,\"column\":5,\"category\":6,"
	      "\"subcategory\":7},\"data\":[",
	      out);
	for (size_t i = 0; i < tables->frames.entries.count; i++) {
		const struct frame_row *row = tables->frames.entries.items[i].data;

		fprintf(out, "%s[%u,false,0,null,null,null,%u,0]", json_comma(i),
			add_location(tables, &firefox->view->functions.items[row->function]),
			row->category);
	}
	fputs("]},\n\"stringTable\":[", out);
	for (size_t i = 0; i < tables->strings.entries.count; i++) {
		fputs(json_comma(i), out);
		text_write_json(out, tables->strings.entries.items[i].data);
	}
	putc(']', out);
}

static void write_thread(struct firefox *firefox, const struct track *track)
{
	struct tables tables = { 0 };
	FILE *out = firefox->out;

	json_write_member(out, "\n{", "name", track->name);
	json_write_member(out, ",", "processName",
			  track_process_name(track, firefox->view->profile));
	fprintf(out,
		",\"processType\":\"default\",\"pid\":%u,\"tid\":%u,\"registerTime\":0,"
		"\"unregisterTime\":null",
		track->pid, track->tid);
	write_samples(firefox, &tables, track);
	write_markers(firefox, &tables, track);
	write_tables(firefox, &tables);
	putc('}', out);
	interner_deinit(&tables.strings);
	interner_deinit(&tables.frames);
	interner_deinit(&tables.stacks);
	map_deinit(&tables.known_stacks);
}

struct reading {
	const char *name, *unit;
	uint64_t time;
	double value;
};

static int compare_readings(const void *left, const void *right)
{
	const struct reading *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	return order ? order : COMPARE(a->time, b->time);
}

/* Of the tracks from `first` up to `end`. Returns whether there are any. */
static bool write_counters(struct firefox *firefox, const struct track *first,
			   const struct track *end)
{
	const struct profile *profile = firefox->view->profile;
	VEC(struct reading) readings = { 0 };
	FILE *out = firefox->out;
	double value;

	for (const struct track *track = first; track < end; track++)
		vec_for_each(event, &track->events)
			if (event_counter_value(profile, *event, &value))
				vec_push(&readings,
					 (struct reading){ event_title(profile, *event),
							   event_text(profile, *event, "unit"),
							   (*event)->time, value });
	vec_sort(&readings, compare_readings);

	fputs(",\"counters\":[", out);
	for (size_t i = 0; i < readings.count; i++) {
		const struct reading *reading = &readings.items[i];
		bool continues = i && !strcmp(reading[-1].name, reading->name);
		/* The viewer adds up the counts of memory, and shows others as they are. */
		bool memory = strcasestr(reading->name, "memory") &&
			      (!*reading->unit || !strcmp(reading->unit, "bytes"));
		double before = continues && memory ? reading[-1].value : 0;

		if (!continues) {
			json_write_member(out, i ? "]}},\n{" : "\n{", "name", reading->name);
			json_write_member(out, ",", "description",
					  *reading->unit ? reading->unit : reading->name);
			json_write_member(out, ",", "category", memory ? "Memory" : "Other");
			fputs(",\"samples\":{\"schema\":{\"time\":0,\"count\":1,\"number\":2},\"data\":[",
			      out);
		}
		write_time(firefox, continues ? ",[" : "[", reading->time);
		fprintf(out, ",%.17Lg,1]", (long double)reading->value - before);
	}
	fputs(readings.count ? "]}}]" : "]", out);

	bool any = readings.count;

	vec_free(&readings);
	return any;
}

static void write_meta(struct firefox *firefox)
{
	static const char *const looks[CATEGORY_THREAD][2] = {
		[CATEGORY_OTHER] = { "Other", "grey" },
		[CATEGORY_USER] = { "User", "orange" },
		[CATEGORY_INLINED] = { "Inlined", "yellow" },
		[CATEGORY_KERNEL] = { "Kernel", "blue" },
		[CATEGORY_JIT] = { "JIT", "green" },
		[CATEGORY_LABEL] = { "Label", "purple" },
	};
	FILE *out = firefox->out;

	fputs("\"meta\":{\"version\":29,\"interval\":", out);
	json_write_time(out, profile_period(firefox->view->profile), MILLISECOND_DECIMALS);
	fputs(",\"startTime\":", out);
	json_write_time(out, firefox->start, MILLISECOND_DECIMALS);
	write_time(firefox, ",\"profilingStartTime\":0,\"profilingEndTime\":", firefox->end);
	json_write_member(out, ",", "product", export_title(firefox->view->profile));
	fputs(",\"shutdownTime\":null,\"processType\":0,\"stackwalk\":1,\"debug\":0,\"gcpoison\":0,"
	      "\"asyncstack\":0,\"presymbolicated\":true,\"categories\":[",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(looks); i++)
		fprintf(out, "%s{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]}",
			json_comma(i), looks[i][0], looks[i][1]);
	fputs("],\"markerSchema\":[{\"name\":\"ringprof\",\"tableLabel\":\"{marker.data.fields}\","
	      "\"display\":[\"marker-chart\",\"marker-table\",\"timeline-overview\"],\"data\":["
	      "{\"key\":\"kind\",\"label\":\"Kind\",\"format\":\"string\",\"searchable\":true},"
	      "{\"key\":\"fields\",\"label\":\"Fields\",\"format\":\"string\",\"searchable\":true},"
	      "{\"key\":\"weight\",\"label\":\"Events\",\"format\":\"integer\"}]}]}",
	      out);
}

/* Leaves its list of further processes open. Returns the next process's first track. */
static const struct track *begin_process(struct firefox *firefox, const struct track *first)
{
	const struct track *last = firefox->tracks.items + firefox->tracks.count, *end = first;
	FILE *out = firefox->out;

	while (end < last && end->process == first->process)
		end++;
	putc('{', out);
	write_meta(firefox);

	bool counters = write_counters(firefox, first, end);

	fputs(",\"threads\":[", out);
	for (const struct track *track = first; track < end; track++) {
		fputs(json_comma((size_t)(track - first)), out);
		write_thread(firefox, track);
	}
	/* The importer drops the counters of a process that has no thread of this name. */
	if (counters) {
		putc(',', out);
		write_thread(firefox, &(struct track){ .process = first->process,
						       .name = "GeckoMain",
						       .pid = first->pid,
						       .tid = tracks_spare_id(&firefox->tracks) });
	}
	fputs("],\"libs\":[],\"pausedRanges\":[],\"processes\":[", out);
	return end;
}

static void write_firefox(const struct view *view, FILE *out)
{
	struct firefox firefox = {
		.view = view,
		.out = out,
		.start = export_start(view),
		.end = export_end(view),
		.rounding = rounding_start(export_sample_unit(view)),
	};

	tracks_init(&firefox.tracks, view);
	vec_reserve(&firefox.tracks,
		    1); /* so that there is an end to point at when there are none */

	const struct track *next = begin_process(&firefox, firefox.tracks.items);

	for (size_t i = 0; next < firefox.tracks.items + firefox.tracks.count; i++) {
		fputs(json_comma(i), out);
		next = begin_process(&firefox, next);
		fputs("]}", out);
	}
	fputs("]}\n", out);
	tracks_deinit(&firefox.tracks);
	vec_free(&firefox.path);
}

const struct export_format firefox_format = {
	.name = "firefox",
	.patterns = { "*.firefox.json", "*.gecko.json", "firefox.json" },
	.files = { { .write = write_firefox } },
	.in_order = true,
	.many_kinds = true,
	.unweighted = true,
};
