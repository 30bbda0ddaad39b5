// SPDX-License-Identifier: GPL-2.0-only
/* The time of each function, or other group, in old and new runs, and whether it changed by more
 * than noise. */
#pragma once

#include "profile/grouping.h"

enum side { SIDE_OLD, SIDE_NEW, SIDE_COUNT };

/* The weights of some events. Their squares estimate the variance that sampling gives the sum. */
struct observation {
	double sum, squares;
};

struct run {
	enum side side;
	struct observation total;
	double unit;
	VEC(struct observation) functions; /* those beyond its count are zero */
};

struct change {
	const char *name, *module; /* of the function; without one, the name is the last value */
	const char **values;	   /* for each of the comparison's columns */
	double mean[SIDE_COUNT];   /* weight in a run; or, when comparing shares, a fraction */
	double p_value;		   /* before allowing for the number of functions */
	bool significant;

	/*
	 * Private. Unnamed code counts both for its function and for its module, until it is
	 * judged.
	 */
	bool is_module, has_one_build;
	uint64_t build;
	size_t part_of;	     /* the module's index plus 1, or 0 */
	uint64_t last_stack; /* the number of the last one that counted for it */
};

/* Starts zeroed. Add the runs, at least one a side, and then judge them. It is never freed. */
struct comparison {
	bool shares;
	bool inclusive; /* a function's time includes its callees' */
	size_t run_counts[SIDE_COUNT];
	const char *kind;
	enum measure measure;
	size_t folded_runs; /* if there are any, samples are compared and not times */
	/* The grouping's, but for ids, and for a function with its module. */
	VEC(struct column) columns;
	bool has_function;

	struct change total;	    /* always of weights */
	VEC(struct change) changes; /* significant ones first, then by size */
	size_t tested;		    /* how many functions had the samples to show a change */

	/* Private. */
	VEC(struct run) runs;
	uint64_t stacks; /* seen in all runs, so far */
	struct interner names;
	struct arena arena;
};

/* The grouping is not needed afterwards. Fails if its events are not of the earlier runs' kind. */
bool comparison_add_run(struct comparison *comparison, enum side side,
			const struct grouping *grouping, struct error *error);
void comparison_judge(struct comparison *comparison);

/* Of the old value. Infinite for what is new. */
double change_percent(const struct change *change);
/* Whether it is at least so much of either side's total. */
bool change_reaches(const struct comparison *comparison, const struct change *change,
		    double percent);
