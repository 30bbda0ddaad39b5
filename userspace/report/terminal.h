// SPDX-License-Identifier: GPL-2.0-only
/* Where text goes, and what it can show. A pipe or a file has no width and no colour. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum style {
	STYLE_PLAIN,
	STYLE_BOLD,
	STYLE_DIM,
	STYLE_RED,
	STYLE_GREEN,
	STYLE_YELLOW,
	STYLE_CYAN,
	STYLE_COUNT
};

struct terminal {
	FILE *out;
	size_t width; /* 0 if lines may have any length */
	bool colour, unicode;
	/* If set, it takes the text in place of `out`. */
	void (*draw)(const struct terminal *terminal, enum style style, const char *text);
};

/* Also adopts the user's character set, which text_width() needs. */
void terminal_init(struct terminal *terminal, FILE *out);
void terminal_write(const struct terminal *terminal, enum style style, const char *text);
/* Writes a paragraph, broken between words to fit, and ends the line. */
void terminal_say(const struct terminal *terminal, enum style style, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* Red for a large share, yellow for a notable one. */
enum style style_for_percent(double percent);
