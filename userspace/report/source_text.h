// SPDX-License-Identifier: GPL-2.0-only
/* Source files, each read once, as lines that are safe to show. */
#pragma once

#include "profile/filter.h"

struct source_file {
	VEC(const char *) lines; /* none if it was not found */
	uint64_t modified;	 /* nanoseconds since 1970 */
};

/* Starts zeroed, and is never freed. */
struct source_texts {
	struct word_list directories; /* searched first, for ever shorter ends of a path */
	struct interner paths;
	VEC(struct source_file *) files;
	struct arena arena;
};

/* Where annotation finds the code that was recorded. */
struct code_files {
	struct source_texts texts;
	const char *binary; /* NULL for the recorded path */
};

const struct source_file *source_texts_find(struct source_texts *texts, const char *path);

/* Opens a regular file to read, by a path that may be relative. Negative errno on failure. */
int open_regular_file(const char *path);
