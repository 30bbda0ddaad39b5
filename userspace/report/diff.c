// SPDX-License-Identifier: GPL-2.0-only
#include "report/diff.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "report/header.h"
#include "report/labels.h"

static bool is_share(const struct comparison *comparison, const struct change *change)
{
	return comparison->shares && change != &comparison->total;
}

static void add_value(struct table *table, const struct comparison *comparison,
		      const struct change *change, const char *sign, double value, enum style style)
{
	uint64_t whole = value < 0x1p63 ? (uint64_t)llround(value) : INT64_MAX;

	if (value <= 0)
		table_add(table, style, "0");
	else if (is_share(comparison, change))
		table_addf(table, style, "%s%.2f%%", sign, 100 * value);
	else if (!measure_is_time(comparison->measure))
		table_addf(table, style, "%s%s", sign, text_count(whole).text);
	else
		table_addf(table, style, "%s%s", sign, text_duration(whole).text);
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
	table_add(table, STYLE_DIM, text_basename(change->module));
	table_add(table, change == &comparison->total ? STYLE_BOLD : style, change->name);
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
	terminal_say(&diff->terminal, STYLE_PLAIN, "%s %s, allowing for %s function%s compared.",
		     any ? "Marked changes exceed" : "No change exceeds",
		     repeated ? "sampling noise and the spread between runs" : "sampling noise",
		     text_count(comparison->tested).text, comparison->tested == 1 ? "" : "s");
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
		     "%s: each function's own %s, in %zu old run%s and %zu new%s", comparison->kind,
		     comparison->shares			  ? "share" :
		     measure_is_time(comparison->measure) ? "time" :
							    measure_unit_name(comparison->measure),
		     old, old == 1 ? "" : "s", new, old + new > 2 ? " (means)" : "");
	vec_for_each(doubt, diff->doubts)
		terminal_say(&diff->terminal, STYLE_YELLOW, "%s", *doubt);
	fputc('\n', diff->terminal.out);
	table_add_number_column(&table, "Old");
	table_add_number_column(&table, "New");
	table_add_number_column(&table, "Change");
	table_add_number_column(&table, "");
	table_add_number_column(&table, "");
	table_add_text_column(&table, "Module", FIT_START);
	table_add_text_column(&table, "Function", FIT_NAME);
	add_change(&table, comparison, &comparison->total);
	vec_for_each(change, &comparison->changes)
		if (change_reaches(comparison, change, diff->min_percent) && rows++ < diff->limit)
			add_change(&table, comparison, change);
	table_print(&table, &diff->terminal);
	table_deinit(&table);
	print_verdict(diff, rows > diff->limit ? rows - diff->limit : 0);
}

static void print_change_json(const struct comparison *comparison, const struct change *change,
			      FILE *out)
{
	double unit = measure_is_time(comparison->measure) ? NS_PER_S : 1;

	if (is_share(comparison, change))
		unit = 0.01;
	fprintf(out,
		"\"old\": %.9g, \"new\": %.9g, \"change_percent\": ", change->mean[SIDE_OLD] / unit,
		change->mean[SIDE_NEW] / unit);
	if (isinf(change_percent(change)))
		fputs("null", out);
	else
		fprintf(out, "%.4f", change_percent(change));
	fprintf(out, ", \"p_value\": %.3g, \"significant\": %s}", change->p_value,
		change->significant ? "true" : "false");
}

void diff_print_json(const struct diff *diff)
{
	const struct comparison *comparison = diff->comparison;
	FILE *out = diff->terminal.out;
	size_t rows = 0;

	fputs("{\n  \"event\": ", out);
	text_write_json(out, comparison->kind);
	fprintf(out,
		",\n  \"unit\": \"%s\",\n  \"shares\": %s,\n  \"old_runs\": %zu,\n"
		"  \"new_runs\": %zu,\n  \"compared\": %zu,\n  \"warnings\": ",
		measure_is_time(comparison->measure) ? "seconds" :
						       measure_unit_name(comparison->measure),
		comparison->shares ? "true" : "false", comparison->run_counts[SIDE_OLD],
		comparison->run_counts[SIDE_NEW], comparison->tested);
	words_print_json(diff->doubts, out);
	fputs(",\n  \"total\": {", out);
	print_change_json(comparison, &comparison->total, out);
	fputs(",\n  \"rows\": [", out);
	vec_for_each(change, &comparison->changes) {
		if (rows == diff->limit || !change_reaches(comparison, change, diff->min_percent))
			continue;
		fprintf(out, "%s{\"function\": ", json_separator(rows++));
		text_write_json(out, change->name);
		fputs(", \"module\": ", out);
		text_write_json(out, change->module);
		fputs(", ", out);
		print_change_json(comparison, change, out);
	}
	fputs("\n  ]\n}\n", out);
}
