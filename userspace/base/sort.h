// SPDX-License-Identifier: GPL-2.0-only
/* A radix sort. For a table of symbols, qsort() takes ten times as many instructions. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

enum { SORT_MAX_DIGIT_BITS = 11 };

static inline uint64_t sort_key(const char *item)
{
	uint64_t key;

	memcpy(&key, item, sizeof(key));
	return key;
}

/* Returns the sorted items, and frees those that were given unless they are the same. */
static inline __attribute__((always_inline)) void *sort_by_key(char *items, size_t count,
							       size_t size)
{
	const size_t total = count * size;
	uint64_t differing = 0;
	bool is_sorted = true;

	for (size_t at = size; at < total; at += size) {
		differing |= sort_key(items + at) ^ sort_key(items);
		is_sorted &= sort_key(items + at - size) <= sort_key(items + at);
	}
	if (is_sorted)
		return items;

	const int bits = MIN(65 - __builtin_clzl(count), SORT_MAX_DIGIT_BITS);
	const uint64_t mask = (UINT64_C(1) << bits) - 1;
	char *spare = alloc_resize(NULL, count, size);
	size_t places[1 << SORT_MAX_DIGIT_BITS];

	while (differing) {
		const int shift = __builtin_ctzl(differing);
		char *sorted = spare;

		memset(places, 0, sizeof(*places) << bits);
		for (size_t at = 0; at < total; at += size)
			places[sort_key(items + at) >> shift & mask] += size;
		for (size_t digit = 0, sum = 0; digit <= mask; digit++) {
			sum += places[digit];
			places[digit] = sum;
		}
		for (size_t at = total; at;) {
			at -= size;
			memcpy(sorted + (places[sort_key(items + at) >> shift & mask] -= size),
			       items + at, size);
		}
		spare = items;
		items = sorted;
		differing &= ~(mask << shift);
	}
	free(spare);
	return items;
}

/* For items whose first member is a uint64_t. Those in which it is equal keep their order. */
#define vec_sort_by_key(vec)                                                                 \
	do {                                                                                 \
		(vec)->items =                                                               \
			sort_by_key((char *)(vec)->items, (vec)->count, vec_item_size(vec)); \
		(vec)->capacity = (vec)->count;                                              \
	} while (0)
