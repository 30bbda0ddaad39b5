// SPDX-License-Identifier: GPL-2.0-only
#include "report/columns.h"

#include <ctype.h>

#include "base/text.h"

void amount_add_column(struct table *table, const struct view *view)
{
	static const char *const headings[MEASURE_UNKNOWN + 1] = { "Samples", "Time",
								   "Events",  "Bytes",
								   "Amount",  "Unknown units" };

	table_add_number_column(table, headings[view->measure]);
}

void amount_add(struct table *table, const struct view *view, uint64_t weight)
{
	struct short_text amount = view->measure == MEASURE_SAMPLED ?
					   text_count(view_count(view, weight)) :
					   measure_text(view->measure, weight);

	table_add(table, STYLE_PLAIN, weight ? amount.text : "");
}

void calls_add_columns(struct table *table, const struct view *view)
{
	if (!view->calls)
		return;
	table_add_number_column(table, "Calls");
	table_add_number_column(table, "Per call");
}

void calls_add(struct table *table, const struct view *view, uint64_t weight, uint64_t count)
{
	if (!view->calls)
		return;
	table_add(table, STYLE_PLAIN, count ? text_count(count).text : "");
	amount_add(table, view, count ? weight / count : 0);
}

void calls_write_json(const struct view *view, uint64_t weight, uint64_t count, struct json *json)
{
	if (!view->calls)
		return;
	json_uint(json, "calls", count);
	json_uint(json, "per_call_ns", count ? weight / count : 0);
}

/* Waits cannot be counted, since one event may stand for many short ones. */
bool shows_event_counts(const struct grouping *grouping)
{
	const struct view *view = grouping->view;

	return view->measure == MEASURE_DURATION && !view->calls && !view->wall &&
	       !view_has_kind(view, view->wait_kind) &&
	       grouping->column_count == grouping->event_columns;
}

static bool is_numeric(enum column_type type)
{
	return column_is_id(type) || type == COLUMN_CPU || type == COLUMN_LINE;
}

/* A line is shown together with its file. */
static bool is_hidden(const struct grouping *grouping, size_t column)
{
	return grouping->columns[column].type == COLUMN_FILE && grouping_has(grouping, COLUMN_LINE);
}

void column_add(struct table *table, struct column column, bool is_last)
{
	enum column_type type = column.type;
	bool keeps_end = type == COLUMN_FILE || type == COLUMN_LINE || type == COLUMN_CGROUP ||
			 type == COLUMN_STACK || (type == COLUMN_MODULE && is_last);
	char heading[64];

	snprintf(heading, sizeof(heading), "%s", column.name);
	text_sanitize(heading);
	heading[0] = (char)toupper((unsigned char)heading[0]);
	if (is_numeric(type) && type != COLUMN_LINE)
		table_add_number_column(table, type == COLUMN_CPU ? "CPU" :
					       type == COLUMN_PID ? "PID" :
					       type == COLUMN_TID ? "TID" :
								    "Waker TID");
	else
		table_add_text_column(table, heading,
				      keeps_end					     ? FIT_END :
				      type == COLUMN_COMMAND			     ? FIT_COMMAND :
				      type == COLUMN_FUNCTION || type == COLUMN_NAME ? FIT_NAME :
										       FIT_START);
}

void group_add_columns(struct table *table, const struct grouping *grouping, bool of_events)
{
	for (size_t i = of_events ? 0 : grouping->event_columns; i < grouping->column_count; i++)
		if (!is_hidden(grouping, i))
			column_add(table, grouping->columns[i], i == grouping->column_count - 1);
}

void column_add_value(struct table *table, enum style style, const char *value)
{
	char *text = alloc_string(value);

	for (char *at = text; (at = strchr(at, *STACK_SEPARATOR));)
		*at = ';';
	table_add(table, style, text);
	free(text);
}

void column_write_json(struct column column, const char *value, struct json *json)
{
	if (is_numeric(column.type)) {
		json_number(json, column.name, "%s", *value ? value : "0");
	} else if (column.type == COLUMN_STACK) {
		char *text = alloc_string(value);

		json_array(json, column.name);
		for (char *rest = text; rest;)
			json_string(json, NULL, strsep(&rest, STACK_SEPARATOR));
		json_end(json);
		free(text);
	} else {
		json_string(json, column.name, value);
	}
}

static void add_value(struct table *table, const struct grouping *grouping, uint32_t group,
		      size_t column, enum style style)
{
	const char *value = grouping_value(grouping, group, column);
	enum column_type type = grouping->columns[column].type;
	bool last = column == grouping->column_count - 1;
	bool needs_value = last && type != COLUMN_WAKER; /* not every event has a waker */

	if (is_hidden(grouping, column))
		return;
	if (type == COLUMN_LINE && *value)
		table_addf(table, STYLE_CYAN, "%s:%s",
			   text_base_name(grouping_value_of(grouping, group, COLUMN_FILE)), value);
	else if (type == COLUMN_MODULE && !last)
		table_add(table, *value == '[' ? STYLE_CYAN : STYLE_DIM, text_base_name(value));
	else
		column_add_value(table, style, *value || !needs_value ? value : NAME_UNKNOWN);
}

void group_add_row(struct table *table, const struct grouping *grouping, const struct total *total)
{
	for (size_t i = 0; i < grouping->column_count; i++)
		add_value(table, grouping,
			  i < grouping->event_columns ? total->event_group : total->group, i,
			  STYLE_PLAIN);
}

void group_add_cells(struct table *table, const struct grouping *grouping, uint32_t group,
		     enum style style)
{
	bool of_event = grouping_group(grouping, group)->of_event;

	for (size_t i = grouping->event_columns; i < grouping->column_count - of_event; i++)
		add_value(table, grouping, group, i, style);
	if (!of_event)
		return;

	struct bytes list = { 0 };

	for (size_t i = 0; i < grouping->event_columns; i++) {
		enum column_type type = grouping->columns[i].type;
		const char *value = grouping_value(grouping, group, i);

		if (*value || (type != COLUMN_WAKER && type != COLUMN_WAKER_TID)) {
			text_append(&list, ", ", grouping->columns[i].name);
			text_append(&list, " ", value);
		}
	}

	char *text = text_finish(&list);

	text_sanitize(text);
	table_add(table, STYLE_BOLD, text);
	free(text);
}

void group_write_json(const struct grouping *grouping, uint32_t group, struct json *json)
{
	bool of_event = grouping_group(grouping, group)->of_event;

	for (size_t i = 0; i < grouping->column_count; i++)
		if (of_event == (i < grouping->event_columns))
			column_write_json(grouping->columns[i], grouping_value(grouping, group, i),
					  json);
}

void weight_write_json(const struct view *view, const char *name, uint64_t weight,
		       struct json *json)
{
	json_uint(json, name, view_count(view, weight));
	json_number(json, text_format("%s_percent", name).text, "%.4f", view_percent(view, weight));
}

void total_write_json(const struct grouping *grouping, const struct total *total, struct json *json)
{
	if (total->event_group != total->group)
		group_write_json(grouping, total->event_group, json);
	group_write_json(grouping, total->group, json);
	weight_write_json(grouping->view, "self", total->self, json);
	weight_write_json(grouping->view, "total", total->total, json);
	calls_write_json(grouping->view, total->total, total->events, json);
	if (shows_event_counts(grouping))
		json_uint(json, "count", total->events);
}
