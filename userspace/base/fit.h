// SPDX-License-Identifier: GPL-2.0-only
/* Makes valid UTF-8 fit a number of terminal columns. Two dots stand for what was left out. */
#pragma once

#include <stddef.h>

enum fit {
	FIT_NAME,    /* empties <..> and (..), innermost first; then takes from the middle */
	FIT_START,   /* keeps the start */
	FIT_COMMAND, /* keeps the program and the names of files, rather than options and folders */
	FIT_END,     /* keeps the end, as suits a path */
};

size_t text_width(const char *text);
/* Shortens the text in place. */
void text_fit(char *text, size_t width, enum fit fit);
