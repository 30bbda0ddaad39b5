// SPDX-License-Identifier: GPL-2.0-only
/* How a function's time, or a source file's, is spread over its lines and addresses. */
#pragma once

#include "profile/view.h"

/* A line, an address or an instruction. Self includes code inlined there; total adds its calls. */
struct spot {
	uint64_t self, total;
	const char *file;
	uint32_t line;
	uint64_t address;
	const char *text;		       /* of an instruction; otherwise empty */
	bool after_gap;			       /* the instructions before it are left out */
	const struct entry *entry;	       /* one of those at a line or an address */
	const struct used_stack *last_counted; /* so that recursion counts once */
};

struct spots {
	VEC_FIELDS(struct spot);
	struct interner keys; /* only while they are counted */
};

/* For qsort(): the hottest first. */
int spot_compare(const void *left, const void *right);

struct heat {
	const struct view *view;
	const char *function, *file; /* one is NULL; the other is the full name, from the view */
	uint64_t self, total;
	struct spots lines, addresses; /* hottest first */
};

/*
 * The target is a function's name, with or without its arguments; or a source file's path, or the
 * end of one; or part of one function's name. After a failure there is nothing to release.
 */
bool heat_init(struct heat *heat, const struct view *view, const char *target, struct error *error);
/* Fills a heat that has only its view and an exact name, which may have no samples. */
void heat_measure(struct heat *heat);
void heat_deinit(struct heat *heat);

/* Whether a place in the source is part of what is annotated. */
bool heat_covers(const struct heat *heat, const char *function, const char *file);
