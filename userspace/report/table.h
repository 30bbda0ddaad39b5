// SPDX-License-Identifier: GPL-2.0-only
/* Rows of text in aligned columns, shortened only where a terminal is too narrow. */
#pragma once

#include "base/arena.h"
#include "base/fit.h"
#include "base/vec.h"
#include "report/terminal.h"

struct table_column {
	bool numeric; /* aligned right, and never shortened */
	enum fit fit;
	size_t width; /* set by table_arrange() */
};

struct cell {
	const char *lead; /* drawn dim before the text, as a tree's branches; may be NULL */
	const char *text;
	enum style style;
};

/* Starts zeroed. Add the columns, then each row's cells from left to right. */
struct table {
	VEC(struct table_column) columns;
	VEC(struct cell) cells; /* the headings come first */
	struct arena arena;
};

void table_deinit(struct table *table);
void table_add_number_column(struct table *table, const char *heading);
void table_add_text_column(struct table *table, const char *heading, enum fit fit);

/* The text is copied. */
void table_add(struct table *table, enum style style, const char *text);
void table_addf(struct table *table, enum style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Blank for exactly zero. */
void table_add_percent(struct table *table, enum style style, double percent);
/* For the cell added last. */
void table_set_lead(struct table *table, const char *lead);

static inline size_t table_row_count(const struct table *table)
{
	return table->columns.count ? table->cells.count / table->columns.count - 1 : 0;
}

/* The cell that says what a row is about. */
static inline struct cell *table_last_cell(const struct table *table, size_t row)
{
	return &table->cells.items[(row + 2) * table->columns.count - 1];
}

/* Sets the columns' widths, which table_draw_line() needs. */
void table_arrange(struct table *table, size_t width);
/* Line 0 has the headings, and the rows follow. It does not end the line. */
void table_draw_line(const struct table *table, size_t line, const struct terminal *terminal);

/* Arranges the table, and prints its headings and every row. */
void table_print(struct table *table, const struct terminal *terminal);
