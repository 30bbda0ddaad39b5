// SPDX-License-Identifier: GPL-2.0-only
#include "report/table.h"

enum {
	GAP = 2,
	NARROWEST = 6,
	WIDEST_PADDING = 48, /* one huge name in a pipe should not push every row aside */
};

void table_deinit(struct table *table)
{
	vec_free(&table->columns);
	vec_free(&table->cells);
	arena_deinit(&table->arena);
}

static const char *keep(struct table *table, const char *text)
{
	return *text ? arena_copy(&table->arena, text, strlen(text)) : "";
}

void table_add_number_column(struct table *table, const char *heading)
{
	vec_push(&table->columns, (struct table_column){ .numeric = true });
	table_add(table, STYLE_BOLD, heading);
}

void table_add_text_column(struct table *table, const char *heading, enum fit fit)
{
	vec_push(&table->columns, (struct table_column){ .fit = fit });
	table_add(table, STYLE_BOLD, heading);
}

void table_add(struct table *table, enum style style, const char *text)
{
	vec_push(&table->cells, (struct cell){ .text = keep(table, text), .style = style });
}

void table_addf(struct table *table, enum style style, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	text = alloc_vprintf(format, args);
	va_end(args);
	table_add(table, style, text);
	free(text);
}

void table_add_percent(struct table *table, enum style style, double percent)
{
	if (percent > 0)
		table_addf(table, style, "%.2f%%", percent);
	else
		table_add(table, style, "");
}

void table_set_lead(struct table *table, const char *lead)
{
	table->cells.items[table->cells.count - 1].lead = keep(table, lead);
}

/* The last column holds what the row is about, so it may be three times as wide as the others. */
static struct table_column *column_to_narrow(struct table *table)
{
	struct table_column *best = NULL, *last = &table->columns.items[table->columns.count - 1];
	size_t most = 0;

	vec_for_each(column, &table->columns) {
		size_t claim = column->width * (column == last ? 1 : 3);

		if (!column->numeric && column->width > NARROWEST && claim > most) {
			best = column;
			most = claim;
		}
	}
	return best;
}

void table_arrange(struct table *table, size_t width)
{
	struct table_column *column;
	size_t used = 0;

	vec_for_each(each, &table->columns)
		each->width = 0;
	for (size_t i = 0; i < table->cells.count; i++) {
		const struct cell *cell = &table->cells.items[i];
		size_t needed = text_width(cell->text) + (cell->lead ? text_width(cell->lead) : 0);

		column = &table->columns.items[i % table->columns.count];
		column->width = MAX(needed, column->width);
	}
	vec_for_each(each, &table->columns) {
		size_t widest = width ? width : WIDEST_PADDING;

		each->width = MIN(each->width, widest);
		used += each->width + (used && each->width ? GAP : 0);
	}
	for (; width && used > width && (column = column_to_narrow(table)); used--)
		column->width--;
}

/* Padding is written only once text follows it, so that no line ends in spaces. */
static void draw_text(const struct terminal *terminal, size_t *spaces, enum style style,
		      const char *text)
{
	static const char blanks[] = "                ";

	while (*text && *spaces) {
		size_t count = MIN(*spaces, strlen(blanks));

		terminal_write(terminal, STYLE_PLAIN, blanks + strlen(blanks) - count);
		*spaces -= count;
	}
	terminal_write(terminal, style, text);
}

static void draw_cell(const struct table_column *column, struct cell cell,
		      const struct terminal *terminal, size_t *spaces)
{
	char *lead = alloc_string(cell.lead ? cell.lead : ""), *text = alloc_string(cell.text);

	if (terminal->width && text_width(lead) + text_width(text) > column->width) {
		text_fit(lead, column->width * 2 / 3, FIT_END);
		text_fit(text, column->width - text_width(lead), column->fit);
	}

	size_t used = text_width(lead) + text_width(text);
	size_t padding = used < column->width ? column->width - used : 0;

	*spaces += column->numeric ? padding : 0;
	draw_text(terminal, spaces, STYLE_DIM, lead);
	draw_text(terminal, spaces, cell.style, text);
	*spaces += (column->numeric ? 0 : padding) + (column->width ? GAP : 0);
	free(lead);
	free(text);
}

void table_draw_line(const struct table *table, size_t line, const struct terminal *terminal)
{
	const struct cell *cell = &table->cells.items[line * table->columns.count];
	size_t spaces = 0;

	vec_for_each(column, &table->columns)
		draw_cell(column, *cell++, terminal, &spaces);
}

void table_print(struct table *table, const struct terminal *terminal)
{
	table_arrange(table, terminal->width);
	for (size_t line = 0; line <= table_row_count(table) && !ferror(terminal->out); line++) {
		table_draw_line(table, line, terminal);
		fputc('\n', terminal->out);
	}
}
