// SPDX-License-Identifier: GPL-2.0-only
/* Draws a page with ncurses. */
#pragma once

#include "report/page.h"

/* What surrounds a page. Any of the texts may be empty. */
struct screen_texts {
	const char *summary, *state, *warning, *footer;
};

bool screen_init(struct terminal *terminal, struct error *error);
void screen_deinit(void);

/* How many of a page's rows fit. */
size_t screen_rows(void);
/* Scrolls the page so that its selected row shows. */
void screen_draw(struct terminal *terminal, struct page *page, const struct screen_texts *texts);
