// SPDX-License-Identifier: GPL-2.0-only
/*
 * Which events and frames a view shows. A zeroed filter passes everything of the default kind.
 * An event must pass every list that is not empty, and passes a list by matching any of its items.
 */
#pragma once

#include <regex.h>

#include "base/error.h"
#include "base/parse.h"
#include "profile/moment.h"
#include "profile/profile.h"

/* Stands for the kinds "cpu" and "off-cpu" together. */
#define KIND_WALL "wall"

struct pattern_list {
	VEC_FIELDS(regex_t *);
};

struct filter {
	struct word_list kinds; /* names or globs; if empty, a default kind is chosen */
	struct word_list comms; /* names or globs, of a thread or of its process */
	struct word_list cgroups;
	struct number_list pids, tids, cpus;
	struct moment from, to;

	/* These two are matched against every function in a stack, even those hidden below. */
	struct pattern_list focus, exclude;
	struct pattern_list exclude_self; /* matched against the innermost function shown */

	struct word_list modules; /* names or globs, of the innermost function's */

	/* Hide what follows the innermost frame of the user's own code, which globs may name. */
	bool own_code;
	struct word_list own_globs;
	bool user_only, kernel_only; /* hide the other frames; drop events left with none */
	bool no_inline;

	/* For outputs that keep kinds apart: take them all by default, and let measures mix. */
	bool many_kinds;
	/* For the list of the longest events: take a kind with a duration by default. */
	bool longest;
	/* For pprof, which keeps allocated and live bytes apart: by default both, or neither. */
	bool whole_heap;
};

/* A POSIX extended regular expression. */
bool pattern_list_add(struct pattern_list *list, const char *pattern, struct error *error);
bool pattern_list_matches(const struct pattern_list *list, const char *text);

/* Whether it is the path, its last part, or that without its endings: "libc" for libc.so.6. */
bool filter_matches_path(const char *glob, const char *path);
bool filter_passes_module(const struct filter *filter, const char *path);
bool filter_passes_thread(const struct filter *filter, const struct profile *profile,
			  const struct thread *thread);
/* Fills in one flag for each of the profile's kinds. */
bool filter_choose_kinds(const struct filter *filter, const struct profile *profile, bool *chosen,
			 struct error *error);
