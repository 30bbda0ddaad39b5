// SPDX-License-Identifier: GPL-2.0-only
/* The columns that several views share, as table cells and as JSON. */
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
/* Whether each row also shows a count and a mean, as for system calls or spans by name. */
bool shows_event_counts(const struct grouping *grouping);

/* Adds the grouping's columns. Without `of_events`, those that describe events are left out. */
void group_add_columns(struct table *table, const struct grouping *grouping, bool of_events);
/* One of those, with the heading and the way of shortening that suit its type. */
void column_add(struct table *table, struct column column, bool is_last);
/* A cell, or a member of a JSON object, with a value of such a column. */
void column_add_value(struct table *table, enum style style, const char *value);
void column_write_json(struct column column, const char *value, struct json *json);
/* Adds the cells of a row, in a table that has every column. */
void group_add_row(struct table *table, const struct grouping *grouping, const struct total *total);
/* The same without `of_events`. A group of events is then spelt out in the last column. */
void group_add_cells(struct table *table, const struct grouping *grouping, uint32_t group,
		     enum style style);

/* These write members of a JSON object: a group's values; NAME and NAME_percent; a whole row. */
void group_write_json(const struct grouping *grouping, uint32_t group, struct json *json);
void weight_write_json(const struct view *view, const char *name, uint64_t weight,
		       struct json *json);
void total_write_json(const struct grouping *grouping, const struct total *total,
		      struct json *json);
