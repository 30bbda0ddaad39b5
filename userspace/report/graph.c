// SPDX-License-Identifier: GPL-2.0-only
/* Each function between its callers and its callees. */
#include "report/columns.h"
#include "report/report.h"

/* Runs of a sorted struct calls. */
struct neighbours {
	const struct call *callers, *callees;
	size_t caller_count, callee_count;
};

/* By group. A call is shown if it is at least min_percent of its own function's total. */
static struct neighbours *find_neighbours(const struct report *report, const struct totals *totals,
					  struct calls *calls, bool *more)
{
	size_t count = grouping_group_count(report->grouping);
	struct neighbours *all = alloc_zeroed(count, sizeof(*all));
	double *least = alloc_zeroed(count, sizeof(*least));
	bool *wanted = alloc_zeroed(count, sizeof(*wanted));

	vec_for_each(total, totals) {
		wanted[total->group] = true;
		least[total->group] = (double)total->total * report->min_percent / 100;
	}
	calls_find(report->grouping, wanted, calls);
	vec_for_each(call, calls) {
		struct neighbours *own = &all[call->group];

		if ((double)call->weight < least[call->group])
			*more = true;
		else if (call->other_is_caller && !own->caller_count++)
			own->callers = call;
		else if (!call->other_is_caller && !own->callee_count++)
			own->callees = call;
	}
	free(wanted);
	free(least);
	return all;
}

static void write_calls(const struct grouping *grouping, const char *key, const struct call *calls,
			size_t count, struct json *json)
{
	json_array(json, key);
	for (size_t i = 0; i < count; i++) {
		json_object(json, NULL);
		group_write_json(grouping, calls[i].other, json);
		weight_write_json(grouping->view, "total", calls[i].weight, json);
		calls_write_json(grouping->view, calls[i].weight, calls[i].events, json);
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

void graph_add_function(struct table *table, const struct grouping *grouping,
			const struct total *total)
{
	double self = view_percent(grouping->view, total->self);

	table_add_percent(table, STYLE_BOLD, view_percent(grouping->view, total->total));
	amount_add(table, grouping->view, total->total);
	table_addf(table, style_for_percent(self), "%.2f%%", self);
	calls_add(table, grouping->view, total->total, total->events);
	group_add_cells(table, grouping, total->group, STYLE_BOLD);
}

void graph_add_call(struct table *table, const struct grouping *grouping, const struct call *call)
{
	table_add_percent(table, STYLE_PLAIN, view_percent(grouping->view, call->weight));
	amount_add(table, grouping->view, call->weight);
	table_add(table, STYLE_PLAIN, "");
	calls_add(table, grouping->view, call->weight, call->events);
	group_add_cells(table, grouping, call->other, STYLE_PLAIN);
	table_set_lead(table, call->other_is_caller ? "  from " : "  to ");
}

static void add_block(struct table *table, const struct grouping *grouping,
		      const struct total *total, const struct neighbours *own)
{
	if (table_row_count(table))
		table_add_blank_row(table);
	for (size_t i = own->caller_count; i--;)
		graph_add_call(table, grouping, &own->callers[i]);
	graph_add_function(table, grouping, total);
	for (size_t i = 0; i < own->callee_count; i++)
		graph_add_call(table, grouping, &own->callees[i]);
}

bool report_graph(const struct report *report)
{
	const struct grouping *grouping = report->grouping;
	struct json *json = report->writer;
	struct table table = { 0 };
	struct totals totals;
	struct calls calls;

	totals_by_group(grouping, report->order, &totals);

	bool more = report_trim(report, &totals);
	struct neighbours *all = find_neighbours(report, &totals, &calls, &more);

	graph_add_columns(&table, grouping);
	for (size_t i = 0; i < totals.count; i++) {
		const struct neighbours *own = &all[totals.items[i].group];

		if (!report->json) {
			add_block(&table, grouping, &totals.items[i], own);
			continue;
		}
		json_object(json, NULL);
		total_write_json(grouping, &totals.items[i], json);
		write_calls(grouping, "callers", own->callers, own->caller_count, json);
		write_calls(grouping, "callees", own->callees, own->callee_count, json);
		json_end(json);
	}
	if (!report->json)
		table_print(&table, &report->terminal);
	table_deinit(&table);
	free(all);
	vec_free(&calls);
	vec_free(&totals);
	return more;
}
