// SPDX-License-Identifier: GPL-2.0-only
/* The interactive browser: a stack of pages, and the keys that move among them. */
#pragma once

#include "report/page.h"

/* Set the first three, and zero the rest. */
struct top {
	const struct filter *filter;
	struct code_files files;
	const char *state; /* shown in a corner, as "live"; empty for a file */

	bool paused; /* the user wants no newer profile for now */

	/* Private. */
	struct terminal terminal;
	VEC(struct page *) pages;
	const struct profile *profile;
	struct view view;
	struct subject viewed; /* the pid and tid that `view` is narrowed to */
	struct error problem;  /* why there is no view, if there is none */
	bool typing, stale;
};

/* Takes over the terminal, until screen_deinit(). The rest lasts as long as the process. */
bool top_init(struct top *top, struct error *error);

/* The profile must last until the next call. */
void top_show(struct top *top, const struct profile *profile);
void top_set_state(struct top *top, const char *state);
/* Draws, then waits briefly for a key and acts on it. False when the user has quit. */
bool top_step(struct top *top);

/* The drawing, with ncurses. */
bool screen_init(struct terminal *terminal, struct error *error);
void screen_deinit(void);
/* How many of a page's rows fit. */
size_t screen_rows(void);
/* Scrolls the page so that its selected row shows. */
void screen_draw(struct top *top, struct page *page);
