// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/ranges.h"

#include "base/sort.h"

enum { MAX_OVERLAP = 16 };

void ranges_sort(struct ranges *ranges)
{
	vec_sort_by_key(ranges);

	/* The search goes backwards, so the lowest owner of each run moves to its end. */
	for (size_t i = 1; i < ranges->count; i++) {
		struct range first = ranges->items[i - 1];

		if (first.start == ranges->items[i].start && first.owner < ranges->items[i].owner) {
			ranges->items[i - 1] = ranges->items[i];
			ranges->items[i] = first;
		}
	}
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address)
{
	size_t after = vec_count_up_to(ranges, start, address);

	for (size_t back = 1; back <= after && back <= MAX_OVERLAP; back++)
		if (address < ranges->items[after - back].end)
			return &ranges->items[after - back];
	return NULL;
}
