// SPDX-License-Identifier: GPL-2.0-only
/* One screen of `top`. It refers to functions by name, so a newer profile can refill it. */
#pragma once

#include "profile/totals.h"
#include "report/annotation.h"

enum page_type { PAGE_LIST, PAGE_CALLS, PAGE_SOURCE, PAGE_INSTRUCTIONS, PAGE_HELP };
enum list_key { LIST_FUNCTIONS, LIST_PROCESSES, LIST_THREADS, LIST_MODULES, LIST_KEY_COUNT };

/* What a row stands for. Texts are empty and numbers 0 where they do not apply. */
struct subject {
	const char *function, *module;
	uint32_t pid, tid;
};

struct page {
	enum page_type type;
	struct subject subject; /* its pid and tid narrow the view */
	enum list_key key;
	enum order order;
	char search[128];

	/* Set by page_fill(). */
	char *title, *warning; /* the second may be NULL */
	struct table table;
	VEC(struct subject) rows; /* none where rows cannot be opened */
	size_t selected, first_shown;
	size_t arranged_for; /* the width that the table was last fitted to */
	bool moved;	     /* the selection is the user's, and follows its row */
	struct arena arena;
};

/* The subject's texts are copied. */
struct page *page_create(enum page_type type, struct subject subject);
void page_destroy(struct page *page);
void page_fill(struct page *page, const struct view *view, struct code_files *files);

/* Selects the next row that has the search's text, from this one on, going round. */
void page_find(struct page *page, size_t from);
