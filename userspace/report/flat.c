// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "report/columns.h"
#include "report/report.h"

void flat_fill_table(const struct grouping *grouping, const struct totals *totals,
		     struct table *table)
{
	const struct view *view = grouping->view;
	bool has_stacks = grouping->column_count > grouping->event_columns;

	table_add_number_column(table, has_stacks ? "Self" : "Share");
	amount_add_column(table, view);
	if (has_stacks)
		table_add_number_column(table, "Total");
	if (has_stacks && view->calls)
		amount_add_column(table, view);
	calls_add_columns(table, view);
	if (shows_event_counts(grouping)) {
		table_add_number_column(table, "Count");
		table_add_number_column(table, "Mean");
	}
	group_add_columns(table, grouping, true);
	vec_for_each(total, totals) {
		double self = view_percent(view, total->self);

		table_add_percent(table, style_for_percent(self), self);
		amount_add(table, view, total->self);
		if (has_stacks)
			table_add_percent(table, STYLE_PLAIN, view_percent(view, total->total));
		if (has_stacks && view->calls)
			amount_add(table, view, total->total);
		calls_add(table, view, total->total, total->events);
		if (shows_event_counts(grouping)) {
			table_add(table, STYLE_PLAIN, text_count(total->events).text);
			amount_add(table, view, total->self / total->events);
		}
		group_add_row(table, grouping, total);
	}
}

bool report_flat(const struct report *report)
{
	struct table table = { 0 };
	struct totals totals;

	totals_flat(report->grouping, report->order, &totals);

	bool more = report_trim(report, &totals);

	if (report->json) {
		vec_for_each(total, &totals) {
			json_object(report->writer, NULL);
			total_write_json(report->grouping, total, report->writer);
			json_end(report->writer);
		}
	} else {
		flat_fill_table(report->grouping, &totals, &table);
		table_print(&table, &report->terminal);
	}
	table_deinit(&table);
	vec_free(&totals);
	return more;
}
