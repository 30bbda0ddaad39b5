// SPDX-License-Identifier: GPL-2.0-only
/* Sums over a grouping. Whatever recurs within one stack counts once, so no total passes 100%. */
#pragma once

#include "profile/grouping.h"

struct total {
	uint64_t self, total;
	uint64_t events; /* those that end here; in an inverted tree, those that came this way */
	uint32_t group;
	uint32_t event_group; /* flat totals: the group that has the columns about events */
	uint32_t depth;	      /* trees: 0 for a root */
	const struct share *last_counted; /* so that recursion counts once */
};

struct totals {
	VEC_FIELDS(struct total);
};

enum order { ORDER_SELF, ORDER_TOTAL };

/* One for each combination of values, heaviest first. */
void totals_flat(const struct grouping *grouping, enum order order, struct totals *totals);
/* One for each group, of either sort, heaviest first. */
void totals_by_group(const struct grouping *grouping, enum order order, struct totals *totals);

/*
 * The call tree's nodes that weigh at least `least`, parents before children and heaviest first.
 * Inverted, the roots are the innermost entries and children are callers. Returns whether any
 * were left out.
 */
bool totals_tree(const struct grouping *grouping, bool inverted, uint64_t least,
		 struct totals *totals);

/* The weight of the stacks in which `group` is called by, or calls, `other`. */
struct call {
	uint32_t group, other;
	uint64_t weight;
	uint64_t events;		  /* those that end with this call */
	const struct share *last_counted; /* so that recursion counts once */
};

struct calls {
	VEC_FIELDS(struct call);
};

struct neighbours {
	struct calls callers, callees; /* heaviest first */
};

/* One for each of the totals, which are by group. The caller frees the lists and the array. */
struct neighbours *neighbours_find(const struct grouping *grouping, const struct totals *totals);
