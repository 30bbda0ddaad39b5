// SPDX-License-Identifier: GPL-2.0-only
/* The views of `ringprof report`. Each is one file. */
#pragma once

#include "base/json.h"
#include "profile/totals.h"
#include "report/table.h"

struct report {
	const struct grouping *grouping;
	const struct filter *filter; /* the one that made the view */
	struct terminal terminal;
	size_t limit; /* rows */
	double min_percent;
	enum order order;
	bool json;
	bool with_stalls;    /* add the longest few, if there are any */
	struct json *writer; /* set by report_print(); NULL for text */
};

/* Each prints a table, or the items of a JSON array, and returns whether it left any out. */
bool report_flat(const struct report *report);
bool report_graph(const struct report *report);
bool report_tree(const struct report *report);
bool report_callers(const struct report *report);
bool report_processes(const struct report *report);
bool report_timeline(const struct report *report);
bool report_longest(const struct report *report);
bool report_locks(const struct report *report);

/* The section for `with_stalls`: text, or a member of a JSON object. */
void report_print_stalls(const struct report *report);

/* Prints one of the views above, between a header and a footer. */
void report_print(const struct report *report, const char *name,
		  bool (*print_rows)(const struct report *report));

/* The least weight that min_percent lets through. */
uint64_t report_least(const struct report *report);
/* Drops the sorted totals that the limits exclude, and returns whether there were any. */
bool report_trim(const struct report *report, struct totals *totals);

/* The flat view's table, which must be empty. */
void flat_fill_table(const struct grouping *grouping, const struct totals *totals,
		     struct table *table);

/* The graph view's columns and the rows of a function between its callers and callees. */
void graph_add_columns(struct table *table, const struct grouping *grouping);
void graph_add_block(struct table *table, const struct grouping *grouping,
		     const struct total *total, const struct neighbours *own);

/*
 * Prints a table with a tree's branches in its last column.
 * `depths` has each row's depth, with parents before their children. Where a terminal is too
 * narrow for a step at every level, an only child goes straight below its parent.
 */
void outline_print(struct table *table, const struct path *depths, const struct terminal *terminal);
