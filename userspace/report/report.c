// SPDX-License-Identifier: GPL-2.0-only
#include "report/report.h"

#include <math.h>

#include "report/header.h"

uint64_t report_least(const struct report *report)
{
	return (uint64_t)ceill((long double)report->grouping->view->weight * report->min_percent /
			       100 * (1 - 1e-12L));
}

bool report_trim(const struct report *report, enum order order, struct totals *totals)
{
	size_t all = totals->count, kept = 0;
	uint64_t least = report_least(report);

	while (kept < all && kept < report->limit &&
	       total_weight(&totals->items[kept], order) >= least)
		kept++;
	totals->count = kept;
	return kept < all;
}

/* The function that a wait ends in differs between kernels, so any kernel function will do. */
static bool shows_scheduler(const struct grouping *grouping)
{
	const struct view *view = grouping->view;

	if (!(grouping->types & (1U << COLUMN_FUNCTION)))
		return false;
	if (view->wait_kind < 0 || !view->kinds[view->wait_kind])
		return false;
	vec_for_each(used, &view->stacks)
		if (view_function(view, used->leaf)->code == CODE_KERNEL)
			return true;
	return false;
}

void report_print(const struct report *report, const char *name,
		  bool (*print_rows)(const struct report *report))
{
	const struct view *view = report->grouping->view;
	const struct terminal *terminal = &report->terminal;

	if (report->json) {
		fprintf(terminal->out, "{\n  \"view\": \"%s\",\n", name);
		header_print_json(view, terminal->out);
		if (report->with_stalls)
			report_print_stalls(report);
		fputs("  \"rows\": [", terminal->out);

		bool more = print_rows(report);

		fprintf(terminal->out, "\n  ],\n  \"more\": %s\n}\n", more ? "true" : "false");
		return;
	}
	header_print(view, terminal);
	if (print_rows == report_flat && shows_scheduler(report->grouping))
		terminal_say(terminal, STYLE_DIM,
			     "Every wait ends in the scheduler: --user-only charges it to the "
			     "code that waited.");
	fputc('\n', terminal->out);
	if (print_rows(report)) {
		fputc('\n', terminal->out);
		terminal_say(terminal, STYLE_DIM, "Smaller entries are left out:%s%s shows them.",
			     report->limit < SIZE_MAX ? " --limit 0" : "",
			     report->min_percent > 0 ? " --min-percent 0" : "");
	}
	if (report->with_stalls)
		report_print_stalls(report);
}
