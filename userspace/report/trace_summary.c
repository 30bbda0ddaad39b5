// SPDX-License-Identifier: GPL-2.0-only
#include "report/trace.h"

#include <inttypes.h>

#include "base/text.h"
#include "profile/fields.h"
#include "report/table.h"

enum {
	/* Each doubling of a duration has 64 buckets, so a bucket's middle is within 1% of it. */
	STEP_BITS = 6,
	STEPS = 1 << STEP_BITS,
	/* A program can invent any number of system call numbers and span names. */
	MAX_ROWS = 2000,
};

struct trace_row {
	const char *name;
	uint64_t count, errors;
	uint64_t timed, total, shortest, longest; /* of those that have a duration of their own */
	VEC(uint64_t) buckets;
};

static size_t bucket_of(uint64_t duration)
{
	if (duration < STEPS)
		return duration;

	int shift = 63 - __builtin_clzll(duration) - STEP_BITS;

	return (size_t)shift * STEPS + (duration >> shift);
}

static uint64_t bucket_middle(size_t bucket)
{
	size_t shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

	return ((bucket - shift * STEPS) << shift) + (UINT64_C(1) << shift) / 2;
}

static struct trace_row *find_row(struct trace_summary *summary, const char *name)
{
	uint32_t id;

	if (interner_find(&summary->names, name, strlen(name), &id))
		return &summary->rows.items[id];
	if (summary->rows.count >= MAX_ROWS)
		name = "[others]";
	id = interner_add(&summary->names, name, strlen(name));
	vec_extend(&summary->rows, (size_t)id + 1);
	summary->rows.items[id].name = summary->names.entries.items[id].data;
	return &summary->rows.items[id];
}

static void add_duration(struct trace_row *row, uint64_t duration)
{
	size_t bucket = bucket_of(duration);

	vec_extend(&row->buckets, bucket + 1);
	row->buckets.items[bucket]++;
	if (!row->timed++ || duration < row->shortest)
		row->shortest = duration;
	row->longest = MAX(row->longest, duration);
	row->total += duration;
	row->count++;
}

void trace_summary_add(struct trace_summary *summary, const struct profile *profile,
		       const struct event *event)
{
	const char *kind = event_kind_name(profile, event);
	string_id state = event_string(profile, event, "state");
	char name[128];

	if (!strcmp(kind, KIND_SYSCALL)) {
		if (!event_field(profile, event, "result"))
			return;

		struct trace_row *row = find_row(summary, event_title(profile, event));

		add_duration(row, event->weight);
		row->errors += event_field(profile, event, "error") != NULL;
	} else if (!strcmp(kind, KIND_OFF_CPU) && state) {
		const char *reason = profile_string(profile, state);

		snprintf(name, sizeof(name), "%s:%s", kind, reason);
		if (strcmp(reason, STATE_SHORT) != 0)
			add_duration(find_row(summary, name), event->weight);
		else
			find_row(summary, name)->total += event->weight;
	} else if (!strcmp(kind, KIND_SPAN)) {
		snprintf(name, sizeof(name), "%s:%s", kind, event_title(profile, event));
		text_sanitize(name);
		add_duration(find_row(summary, name), event->weight);
	} else if (event_measure(profile, event) == MEASURE_DURATION) {
		add_duration(find_row(summary, kind), event->weight);
	} else {
		find_row(summary, kind)->count +=
			event_measure(profile, event) == MEASURE_COUNT ? event->weight : 1;
	}
}

/* The least duration that this share of all does not exceed. */
static uint64_t percentile(const struct trace_row *row, uint64_t percent)
{
	uint64_t rank = (row->timed * percent + 99) / 100, seen = 0;
	size_t bucket = 0;

	if (rank == row->timed)
		return row->longest;
	while ((seen += row->buckets.items[bucket]) < rank)
		bucket++;

	uint64_t middle = bucket_middle(bucket);

	return MAX(row->shortest, MIN(middle, row->longest));
}

static int compare_rows(const void *left, const void *right)
{
	const struct trace_row *a = left, *b = right;

	if (a->total != b->total)
		return COMPARE(b->total, a->total);
	return a->count != b->count ? COMPARE(b->count, a->count) : strcmp(a->name, b->name);
}

static void add_table_row(struct table *table, const struct trace_row *row)
{
	static const uint64_t percents[] = { 50, 90, 99, 100 };

	table_add(table, STYLE_PLAIN, row->name);
	if (row->count) {
		table_addf(table, STYLE_PLAIN, "%" PRIu64, row->count);
		table_addf(table, row->errors ? STYLE_RED : STYLE_PLAIN, "%" PRIu64, row->errors);
	} else {
		table_add(table, STYLE_PLAIN, "-");
		table_add(table, STYLE_PLAIN, "-");
	}
	table_add(table, STYLE_PLAIN,
		  row->timed || row->total ? text_duration(row->total).text : "-");
	for (size_t i = 0; i < ARRAY_SIZE(percents); i++)
		table_add(table, STYLE_PLAIN,
			  row->timed ? text_duration(percentile(row, percents[i])).text : "-");
}

void trace_summary_print(struct trace_summary *summary, const struct terminal *terminal)
{
	static const char *const headings[] = { "Count", "Errors", "Total", "p50",
						"p90",	 "p99",	   "Max" };
	struct table table = { 0 };

	table_add_text_column(&table, "Event", FIT_NAME);
	for (size_t i = 0; i < ARRAY_SIZE(headings); i++)
		table_add_number_column(&table, headings[i]);
	vec_sort(&summary->rows, compare_rows);
	vec_for_each(row, &summary->rows) {
		add_table_row(&table, row);
		vec_free(&row->buckets);
	}
	table_print(&table, terminal);
	table_deinit(&table);
	vec_free(&summary->rows);
	interner_deinit(&summary->names);
}
