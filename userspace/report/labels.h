// SPDX-License-Identifier: GPL-2.0-only
/* A grouping's labels and weights, as table cells and as JSON. */
#pragma once

#include "base/json.h"
#include "profile/totals.h"
#include "report/table.h"

/* A column for weights, and a cell in it: a count of samples or events, or a time. */
void amount_add_column(struct table *table, const struct view *view);
void amount_add(struct table *table, const struct view *view, uint64_t weight);

/* Where the events are calls: columns for their number and their mean time, and the cells. */
void calls_add_columns(struct table *table, const struct view *view);
void calls_add(struct table *table, const struct view *view, uint64_t weight, uint64_t count);
/* The same as members of a JSON object. */
void calls_write_json(const struct view *view, uint64_t weight, uint64_t count, struct json *json);
/* Whether a row also tells how many events it has: system calls or spans, by name. */
bool labels_count_events(const struct grouping *grouping);

/* With `of_events`, every column. Without, labels of events go into the last column. */
void labels_add_columns(struct table *table, const struct grouping *grouping, bool of_events);
/* For a table of every column. */
void labels_add_row(struct table *table, const struct grouping *grouping,
		    const struct total *total);
/* For the other sort. */
void labels_add_one(struct table *table, const struct grouping *grouping, uint32_t label,
		    enum style style);

/* These write members of a JSON object: a group's values; NAME and NAME_percent; a whole row. */
void labels_write_json(const struct grouping *grouping, uint32_t label, struct json *json);
void weight_write_json(const struct view *view, const char *name, uint64_t weight,
		       struct json *json);
void total_write_json(const struct grouping *grouping, const struct total *total,
		      struct json *json);
