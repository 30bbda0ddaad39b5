// SPDX-License-Identifier: GPL-2.0-only
/* The call tree, from the top down or from the bottom up. */
#include "report/columns.h"
#include "report/report.h"

static int compare_descending(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Keeps the heaviest nodes. None outweighs its parent, and ties go to the earlier. */
static bool keep_heaviest(struct totals *nodes, size_t limit)
{
	size_t kept = 0, ties = 0;

	if (nodes->count <= limit)
		return false;

	uint64_t *weights = alloc_zeroed(nodes->count, sizeof(*weights));

	for (size_t i = 0; i < nodes->count; i++)
		weights[i] = nodes->items[i].total;
	qsort(weights, nodes->count, sizeof(*weights), compare_descending);

	uint64_t least = weights[limit - 1];

	for (size_t i = 0; i < limit; i++)
		ties += weights[i] == least;
	vec_for_each(node, nodes) {
		if (node->total < least || (node->total == least && !ties))
			continue;
		ties -= node->total == least;
		nodes->items[kept++] = *node;
	}
	nodes->count = kept;
	free(weights);
	return true;
}

static void print_nodes(const struct report *report, const struct totals *nodes, bool inverted)
{
	const struct view *view = report->grouping->view;
	struct table table = { 0 };
	struct path depths = { 0 };

	table_add_number_column(&table, inverted ? "Share" : "Total");
	amount_add_column(&table, view);
	if (!inverted)
		table_add_number_column(&table, "Self");
	calls_add_columns(&table, view);
	group_add_columns(&table, report->grouping, false);
	vec_for_each(node, nodes) {
		double self = view_percent(view, node->self);

		table_add_percent(&table, inverted ? style_for_percent(self) : STYLE_PLAIN,
				  view_percent(view, node->total));
		amount_add(&table, view, node->total);
		if (!inverted)
			table_add_percent(&table, style_for_percent(self), self);
		calls_add(&table, view, node->total, node->events);
		group_add_cells(&table, report->grouping, node->group,
				node->depth ? STYLE_PLAIN : STYLE_BOLD);
		vec_push(&depths, node->depth);
	}
	outline_print(&table, &depths, &report->terminal);
	table_deinit(&table);
	vec_free(&depths);
}

static bool print_tree(const struct report *report, bool inverted)
{
	struct totals nodes;
	bool more = totals_tree(report->grouping, inverted, report_least(report), &nodes);

	more |= keep_heaviest(&nodes, report->limit);
	if (!report->json)
		print_nodes(report, &nodes, inverted);
	for (size_t i = 0; report->json && i < nodes.count; i++) {
		json_object(report->writer, NULL);
		total_write_json(report->grouping, &nodes.items[i], report->writer);
		json_uint(report->writer, "depth", nodes.items[i].depth);
		json_end(report->writer);
	}
	vec_free(&nodes);
	return more;
}

bool report_tree(const struct report *report)
{
	return print_tree(report, false);
}

bool report_callers(const struct report *report)
{
	return print_tree(report, true);
}
