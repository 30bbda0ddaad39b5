// SPDX-License-Identifier: GPL-2.0-only
/* Each function between its callers and its callees. */
#include "report/columns.h"
#include "report/report.h"

/* Drops the calls that are lighter, and returns whether there were any. */
static bool trim_calls(struct calls *calls, double least)
{
	size_t all = calls->count;

	while (calls->count && (double)calls->items[calls->count - 1].weight < least)
		calls->count--;
	return calls->count < all;
}

static void write_calls(const struct grouping *grouping, const char *key, const struct calls *calls,
			struct json *json)
{
	json_array(json, key);
	vec_for_each(call, calls) {
		json_object(json, NULL);
		group_write_json(grouping, call->other, json);
		weight_write_json(grouping->view, "total", call->weight, json);
		calls_write_json(grouping->view, call->weight, call->events, json);
		json_end(json);
	}
	json_end(json);
}

void graph_add_columns(struct table *table, const struct grouping *grouping)
{
	table_add_number_column(table, "Total");
	amount_add_column(table, grouping->view);
	table_add_number_column(table, "Self");
	calls_add_columns(table, grouping->view);
	group_add_columns(table, grouping, false);
}

static void add_call(struct table *table, const struct grouping *grouping, const struct call *call,
		     const char *lead)
{
	table_add_percent(table, STYLE_PLAIN, view_percent(grouping->view, call->weight));
	amount_add(table, grouping->view, call->weight);
	table_add(table, STYLE_PLAIN, "");
	calls_add(table, grouping->view, call->weight, call->events);
	group_add_cells(table, grouping, call->other, STYLE_PLAIN);
	table_set_lead(table, lead);
}

void graph_add_block(struct table *table, const struct grouping *grouping,
		     const struct total *total, const struct neighbours *own)
{
	double self = view_percent(grouping->view, total->self);

	/* A blank row parts the blocks. */
	if (table_row_count(table))
		for (size_t i = 0; i < table->columns.count; i++)
			table_add(table, STYLE_PLAIN, "");
	for (size_t i = own->callers.count; i--;)
		add_call(table, grouping, &own->callers.items[i], "  from ");
	table_add_percent(table, STYLE_BOLD, view_percent(grouping->view, total->total));
	amount_add(table, grouping->view, total->total);
	table_addf(table, style_for_percent(self), "%.2f%%", self);
	calls_add(table, grouping->view, total->total, total->events);
	group_add_cells(table, grouping, total->group, STYLE_BOLD);
	vec_for_each(call, &own->callees)
		add_call(table, grouping, call, "  to ");
}

bool report_graph(const struct report *report)
{
	const struct grouping *grouping = report->grouping;
	struct json *json = report->writer;
	struct table table = { 0 };
	struct totals totals;

	totals_by_group(grouping, report->order, &totals);

	bool more = report_trim(report, &totals);
	struct neighbours *all = neighbours_find(grouping, &totals);

	graph_add_columns(&table, grouping);
	for (size_t i = 0; i < totals.count; i++) {
		const struct total *total = &totals.items[i];
		/* A call is shown if it is at least min_percent of its own function's total. */
		double least = (double)total->total * report->min_percent / 100;

		more |= trim_calls(&all[i].callers, least);
		more |= trim_calls(&all[i].callees, least);
		if (report->json) {
			json_object(json, NULL);
			total_write_json(grouping, total, json);
			write_calls(grouping, "callers", &all[i].callers, json);
			write_calls(grouping, "callees", &all[i].callees, json);
			json_end(json);
		} else {
			graph_add_block(&table, grouping, total, &all[i]);
		}
		vec_free(&all[i].callers);
		vec_free(&all[i].callees);
	}
	if (!report->json)
		table_print(&table, &report->terminal);
	table_deinit(&table);
	free(all);
	vec_free(&totals);
	return more;
}
