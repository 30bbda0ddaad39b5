// SPDX-License-Identifier: GPL-2.0-only
/*
 * The filter options that every view and export takes, and the files that they apply to. A command
 * lists FILTER_GROUP among its options, calls selection_load(), and shows `view`.
 */
#pragma once

#include "cli/command.h"
#include "profile/sums.h"
#include "profile/view.h"

extern const struct option_row filter_options[];
extern const struct option_row code_file_options[]; /* for a struct code_files */

#define FILTER_GROUP(type, member)                                           \
	{                                                                    \
		"Filters (percentages are of what is left)", filter_options, \
			offsetof(type, member)                               \
	}

/* What ordering_options set. Starts zeroed. */
struct ordering {
	struct word_list keys;
	const char *order; /* "self", "total" or NULL */
	bool is_explicit;  /* perf's users give --children to any view, which is no mistake */
};

extern const struct option_row ordering_options[];

/* Starts zeroed. */
struct selection {
	struct filter filter;
	/* Set these before loading. */
	bool sorted;	  /* for events in time order */
	bool only_sums;	  /* the output just adds events up, */
	unsigned details; /* and keeps these of enum detail apart */
	struct profile profile;
	struct view view;
};

/* Reads the profiles and makes the view. */
bool selection_read(struct selection *selection, char **paths, int count, struct error *error);
/* The same, and warns if the filters leave no event. */
bool selection_load(struct selection *selection, char **paths, int count, struct error *error);

/* For --limit, whose target is a size_t, and for percentages, whose target is a double. */
int option_set_limit(const struct option_use *use);
int option_set_percent(const struct option_use *use); /* up to the row's `most` */
