// SPDX-License-Identifier: GPL-2.0-only
#include "report/diff.h"

#include <math.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "report/columns.h"

static bool is_share(const struct comparison *comparison, const struct change *change)
{
	return comparison->shares && change != &comparison->total;
}

static void add_value(struct table *table, const struct comparison *comparison,
		      const struct change *change, const char *sign, double value, enum style style)
{
	uint64_t whole = weight_round(value);

	if (value <= 0)
		table_add(table, style, "0");
	else if (is_share(comparison, change))
		table_addf(table, style, "%s%.2f%%", sign, 100 * value);
	else
		table_addf(table, style, "%s%s", sign,
			   measure_text(comparison->measure, whole).text);
}

static void add_change(struct table *table, const struct comparison *comparison,
		       const struct change *change)
{
	double growth = change->mean[SIDE_NEW] - change->mean[SIDE_OLD];
	enum style style = !change->significant ? STYLE_PLAIN :
			   growth > 0		? STYLE_RED :
						  STYLE_GREEN;

	add_value(table, comparison, change, "", change->mean[SIDE_OLD], STYLE_PLAIN);
	add_value(table, comparison, change, "", change->mean[SIDE_NEW], STYLE_PLAIN);
	add_value(table, comparison, change, growth < 0 ? "-" : "+", fabs(growth), style);
	if (isinf(change_percent(change)))
		table_add(table, style, "new");
	else
		table_addf(table, style, "%+.1f%%", change_percent(change));
	table_add(table, style, change->significant ? "*" : " ");
	for (size_t i = 0; i + !comparison->has_function < comparison->columns.count; i++)
		column_add_value(table, STYLE_PLAIN, change->values ? change->values[i] : "");
	if (comparison->has_function)
		table_add(table, STYLE_DIM, text_base_name(change->module));
	column_add_value(table, change == &comparison->total ? STYLE_BOLD : style,
			 *change->name ? change->name : NAME_UNKNOWN);
}

/* What the rows are. */
static const char *row_name(const struct comparison *comparison)
{
	if (comparison->columns.count + comparison->has_function > 1)
		return "row";
	return comparison->has_function ? "function" : comparison->columns.items[0].name;
}

static const char *unit_name(const struct comparison *comparison, const char *of_time)
{
	return comparison->folded_runs		    ? "samples" :
	       measure_is_time(comparison->measure) ? of_time :
						      measure_unit_name(comparison->measure);
}

static void print_verdict(const struct diff *diff, size_t hidden)
{
	const struct comparison *comparison = diff->comparison;
	bool any = comparison->total.significant ||
		   (comparison->changes.count && comparison->changes.items[0].significant);
	bool repeated = comparison->run_counts[SIDE_OLD] + comparison->run_counts[SIDE_NEW] > 2;

	fputc('\n', diff->terminal.out);
	if (hidden)
		terminal_say(&diff->terminal, STYLE_DIM, "%s more rows: --limit 0 shows them.",
			     text_count(hidden).text);
	terminal_say(&diff->terminal, STYLE_PLAIN, "%s %s, allowing for %s %s%s compared.",
		     any ? "Marked changes exceed" : "No change exceeds",
		     repeated ? "sampling noise and the spread between runs" : "sampling noise",
		     text_count(comparison->tested).text,
		     comparison->has_function ? row_name(comparison) : "row",
		     comparison->tested == 1 ? "" : "s");
	if (any && !repeated)
		terminal_say(
			&diff->terminal, STYLE_DIM,
			"Runs also differ by themselves: give several a side to allow for it.");
}

void diff_print(const struct diff *diff)
{
	const struct comparison *comparison = diff->comparison;
	size_t old = comparison->run_counts[SIDE_OLD], new = comparison->run_counts[SIDE_NEW];
	struct table table = { 0 };
	size_t rows = 0;

	terminal_say(&diff->terminal, STYLE_BOLD,
		     "%s: each %s's %s %s, in %zu old run%s and %zu new%s", comparison->kind,
		     row_name(comparison), comparison->inclusive ? "total" : "own",
		     comparison->shares ? "share" : unit_name(comparison, "time"), old,
		     old == 1 ? "" : "s", new, old + new > 2 ? " (means)" : "");
	vec_for_each(warning, diff->warnings)
		terminal_say(&diff->terminal, STYLE_YELLOW, "%s", *warning);
	fputc('\n', diff->terminal.out);
	table_add_number_column(&table, "Old");
	table_add_number_column(&table, "New");
	table_add_number_column(&table, "Change");
	table_add_number_column(&table, "");
	table_add_number_column(&table, "");
	vec_for_each(column, &comparison->columns)
		column_add(&table, *column, false);
	if (comparison->has_function) {
		table_add_text_column(&table, "Module", FIT_START);
		table_add_text_column(&table, "Function", FIT_NAME);
	}
	add_change(&table, comparison, &comparison->total);
	vec_for_each(change, &comparison->changes)
		if (change_reaches(comparison, change, diff->min_percent) && rows++ < diff->limit)
			add_change(&table, comparison, change);
	table_print(&table, &diff->terminal);
	table_deinit(&table);
	print_verdict(diff, rows > diff->limit ? rows - diff->limit : 0);
}

static void write_change(const struct comparison *comparison, const struct change *change,
			 struct json *json)
{
	double unit = measure_is_time(comparison->measure) ? NS_PER_S : 1;

	if (is_share(comparison, change))
		unit = 0.01;
	json_number(json, "old", "%.9g", change->mean[SIDE_OLD] / unit);
	json_number(json, "new", "%.9g", change->mean[SIDE_NEW] / unit);
	if (isinf(change_percent(change)))
		json_null(json, "change_percent");
	else
		json_number(json, "change_percent", "%.4f", change_percent(change));
	json_number(json, "p_value", "%.3g", change->p_value);
	json_bool(json, "significant", change->significant);
}

void diff_print_json(const struct diff *diff)
{
	const struct comparison *comparison = diff->comparison;
	struct json json = { .out = diff->terminal.out, .readable = true };
	size_t rows = 0;

	json_object(&json, NULL);
	json_lines(&json);
	json_string(&json, "event", comparison->kind);
	json_string(&json, "unit", unit_name(comparison, "seconds"));
	json_bool(&json, "shares", comparison->shares);
	json_uint(&json, "old_runs", comparison->run_counts[SIDE_OLD]);
	json_uint(&json, "new_runs", comparison->run_counts[SIDE_NEW]);
	json_uint(&json, "compared", comparison->tested);
	json_strings(&json, "warnings", diff->warnings->items, diff->warnings->count);
	json_object(&json, "total");
	write_change(comparison, &comparison->total, &json);
	json_end(&json);
	json_array(&json, "rows");
	json_lines(&json);
	vec_for_each(change, &comparison->changes) {
		if (!change_reaches(comparison, change, diff->min_percent) || rows++ >= diff->limit)
			continue;
		json_object(&json, NULL);
		for (size_t i = 0; i < comparison->columns.count; i++)
			column_write_json(comparison->columns.items[i], change->values[i], &json);
		if (comparison->has_function) {
			json_string(&json, "function", change->name);
			json_string(&json, "module", change->module);
		}
		write_change(comparison, change, &json);
		json_end(&json);
	}
	json_end(&json);
	json_end(&json);
}
