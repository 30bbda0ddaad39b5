// SPDX-License-Identifier: GPL-2.0-only
/* When things happened: equal stretches of time, each with its busiest processes. */
#include "base/clock.h"
#include "profile/fields.h"
#include "report/columns.h"
#include "report/report.h"

enum { DEFAULT_STRETCHES = 30, MAX_STRETCHES = 10000, BAR_WIDTH = 20, NAMED = 3 };

/* A combination of the keys' values within one stretch. */
struct part {
	uint32_t stretch, event_group, group;
	double weight;
};

struct timeline {
	const struct grouping *grouping;
	uint64_t origin;      /* what --time counts from */
	uint64_t first, step; /* the first stretch starts at origin + first */
	VEC(double) weights;  /* by stretch */
	VEC(struct part) parts;
	struct interner part_keys;
};

/* 1, 2 or 5 times a power of ten. */
static uint64_t round_up(uint64_t least)
{
	uint64_t power = 1;

	while (power <= least / 10)
		power *= 10;
	return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

static void divide(struct timeline *timeline, size_t most)
{
	const struct view *view = timeline->grouping->view;
	uint64_t least = view->measure == MEASURE_SAMPLED ? view->unit : NS_PER_US;

	least = MAX(MAX(least, view->profile->time_step),
		    (view->end - view->start + most - 1) / most);
	timeline->step = round_up(MIN(least, UINT64_MAX / 16));
	timeline->origin = profile_start(view->profile);
	timeline->first = (view->start - timeline->origin) / timeline->step * timeline->step;

	uint64_t length = view->end - timeline->origin - timeline->first;

	vec_extend(&timeline->weights,
		   MAX(1, length / timeline->step + (length % timeline->step > 0)));
}

static void add_weight(struct timeline *timeline, struct part part, double weight)
{
	uint32_t id = interner_add(&timeline->part_keys, &part,
				   offsetof(struct part, group) + sizeof(part.group));

	if (id == timeline->parts.count)
		vec_push(&timeline->parts, part);
	timeline->parts.items[id].weight += weight;
	timeline->weights.items[part.stretch] += weight;
}

/* What lasts is divided among the stretches, as --time would cut it. So is a sum of events. */
static void add_event(struct timeline *timeline, struct part part, const struct event *event)
{
	const struct profile *profile = timeline->grouping->view->profile;
	uint64_t start = timeline->origin + timeline->first, step = timeline->step;
	uint64_t length = MAX(event_measure(profile, event) == MEASURE_DURATION ? event->weight : 0,
			      profile->time_step);
	size_t count = timeline->weights.count;

	part.stretch = (uint32_t)MIN((MAX(event->time, start) - start) / step, count - 1);
	if (!length)
		add_weight(timeline, part, (double)event->weight);
	for (; length && part.stretch < count; part.stretch++) {
		uint64_t from = start + part.stretch * step;
		uint64_t overlap =
			window_overlap((struct window){ from, from + step },
				       &(struct event){ .time = event->time, .weight = length });

		if (!overlap)
			break;
		add_weight(timeline, part,
			   (double)event->weight * ((double)overlap / (double)length));
	}
}

static int compare_parts(const void *left, const void *right)
{
	const struct part *a = left, *b = right;

	if (a->stretch != b->stretch)
		return COMPARE(a->stretch, b->stretch);
	if (a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	return a->event_group != b->event_group ? COMPARE(a->event_group, b->event_group) :
						  COMPARE(a->group, b->group);
}

static void add_events(struct timeline *timeline)
{
	const struct grouping *grouping = timeline->grouping;
	VEC(struct part) of_shares = { 0 };
	struct path path = { 0 };

	vec_for_each(share, &grouping->shares) {
		grouping_expand(grouping, share, &path);

		uint32_t last = path.items[path.count - 1];

		vec_push(
			&of_shares,
			(struct part){ 0, grouping->event_columns ? share->group : last, last, 0 });
	}
	for (size_t i = 0; of_shares.count && i < grouping->view->events.count; i++)
		add_event(timeline, of_shares.items[grouping->event_shares[i]],
			  grouping->view->events.items[i]);
	vec_sort(&timeline->parts, compare_parts);
	vec_free(&of_shares);
	vec_free(&path);
}

/* Of the stretches from `first` to `last`, as --time takes it. */
static char *range_text(const struct timeline *timeline, size_t first, size_t last)
{
	double from = (double)(timeline->first + first * timeline->step) / NS_PER_S;
	int decimals = 0;

	for (uint64_t unit = NS_PER_S; timeline->step % unit; unit /= 10)
		decimals++;
	return alloc_printf("%.*f,%.*f", decimals, from, decimals,
			    from + (double)((last + 1 - first) * timeline->step) / NS_PER_S);
}

/* "nginx (412) 80%": the values that are names, and then the last that is an id. */
static void append_part(struct bytes *text, const struct grouping *grouping,
			const struct part *part, double of)
{
	const char *separator = ", ", *id = "";

	for (size_t i = 0; i < grouping->column_count; i++) {
		enum column_type type = grouping->columns[i].type;
		const char *value = grouping_row_value(grouping, part->event_group, part->group, i);

		if (column_is_id(type)) {
			id = value;
		} else if (*value) {
			text_append(text, separator,
				    type == COLUMN_MODULE ? text_base_name(value) : value);
			separator = " ";
		}
	}
	if (*separator == ',')
		text_append(text, separator, NAME_UNKNOWN);
	if (*id)
		text_append(text, " ", text_format("(%s)", id).text);
	text_append(text, " ", text_format("%.0f%%", 100 * part->weight / of).text);
}

/* The peak, and those of its neighbours that are nearer to it than to the mean. */
static void print_spike(const struct timeline *timeline, size_t peak,
			const struct terminal *terminal)
{
	const double *weights = timeline->weights.items;
	size_t count = timeline->weights.count, first = peak, last = peak;
	double least =
		(weights[peak] + (double)timeline->grouping->view->weight / (double)count) / 2;

	while (first && weights[first - 1] >= least)
		first--;
	while (last + 1 < count && weights[last + 1] >= least)
		last++;

	char *range = range_text(timeline, first, last);

	fputc('\n', terminal->out);
	terminal_say(terminal, STYLE_PLAIN, "The busiest stretch is --time %s", range);
	free(range);
}

static void print_table(const struct timeline *timeline, const struct terminal *terminal)
{
	const struct view *view = timeline->grouping->view;
	const struct part *part = timeline->parts.items,
			  *end = part ? part + timeline->parts.count : NULL;
	const double *weights = timeline->weights.items;
	struct table table = { 0 };
	size_t peak = 0;

	for (size_t i = 0; i < timeline->weights.count; i++)
		peak = weights[i] > weights[peak] ? i : peak;
	table_add_number_column(&table, "--time");
	amount_add_column(&table, view);
	table_add_text_column(&table, "", FIT_START);
	table_add_text_column(&table, "Busiest", FIT_START);
	for (size_t i = 0; i < timeline->weights.count; i++) {
		struct bytes bar = { 0 }, names = { 0 };
		char *range = range_text(timeline, i, i);

		for (int marks = 0;
		     weights[i] * BAR_WIDTH > weights[peak] * (marks ? marks + 0.5 : 0); marks++)
			text_append(&bar, "", terminal->unicode ? "█" : "#");
		for (size_t rank = 0; part != end && part->stretch == i; part++, rank++)
			if (rank < NAMED && weights[i] > 0 &&
			    (!rank || part->weight >= weights[i] / 100))
				append_part(&names, timeline->grouping, part, weights[i]);
		table_add(&table, i == peak ? STYLE_BOLD : STYLE_PLAIN, range);
		amount_add(&table, view, weight_round(weights[i]));
		table_add(&table, i == peak ? STYLE_RED : STYLE_CYAN, text_finish(&bar));
		table_add(&table, STYLE_PLAIN, text_finish(&names));
		vec_free(&bar);
		vec_free(&names);
		free(range);
	}
	table_print(&table, terminal);
	table_deinit(&table);
	if (weights[peak] > 0)
		print_spike(timeline, peak, terminal);
}

static void write_json(const struct timeline *timeline, struct json *json)
{
	const struct grouping *grouping = timeline->grouping;
	size_t next = 0;

	for (size_t i = 0; i < timeline->weights.count; i++) {
		char *range = range_text(timeline, i, i);

		json_object(json, NULL);
		json_string(json, "time", range);
		json_decimal(json, "start_s", timeline->first + i * timeline->step, 9);
		json_decimal(json, "end_s", timeline->first + (i + 1) * timeline->step, 9);
		weight_write_json(grouping->view, "total", weight_round(timeline->weights.items[i]),
				  json);
		json_array(json, "parts");
		for (; next < timeline->parts.count && timeline->parts.items[next].stretch == i;
		     next++) {
			const struct part *part = &timeline->parts.items[next];

			json_object(json, NULL);
			if (part->event_group != part->group)
				group_write_json(grouping, part->event_group, json);
			group_write_json(grouping, part->group, json);
			weight_write_json(grouping->view, "total", weight_round(part->weight),
					  json);
			json_end(json);
		}
		json_end(json);
		json_end(json);
		free(range);
	}
}

bool report_timeline(const struct report *report)
{
	struct timeline timeline = { .grouping = report->grouping };

	divide(&timeline,
	       report->limit == SIZE_MAX ? DEFAULT_STRETCHES : MIN(report->limit, MAX_STRETCHES));
	add_events(&timeline);
	if (report->json)
		write_json(&timeline, report->writer);
	else
		print_table(&timeline, &report->terminal);
	vec_free(&timeline.weights);
	vec_free(&timeline.parts);
	interner_deinit(&timeline.part_keys);
	return false;
}
