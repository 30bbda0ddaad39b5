// SPDX-License-Identifier: GPL-2.0-only
/* Stretches of code, each of which belongs to a unit, a function or a sequence of lines. */
#pragma once

#include "base/vec.h"

struct range {
	uint64_t start, end;
	uint64_t owner;
};

struct ranges {
	VEC_FIELDS(struct range);
};

/* Of several with one start, such as aliases or folded functions, the lowest owner's is found. */
void ranges_sort(struct ranges *ranges);
/* In sorted ranges. NULL if none holds the address. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
