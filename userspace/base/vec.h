// SPDX-License-Identifier: GPL-2.0-only
/* Growable arrays. A zeroed one is empty. Growing moves the items: keep indexes, not pointers. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN and MAX */

#include "base/alloc.h"

#define VEC_FIELDS(type)         \
	__typeof__(type) *items; \
	size_t count, capacity

#define VEC(type)                 \
	struct {                  \
		VEC_FIELDS(type); \
	}

struct bytes {
	VEC_FIELDS(uint8_t);
};

static inline void *vec_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (__builtin_expect(items && needed <= *capacity, 1))
		return items;
	*capacity = needed > *capacity * 2 ? needed : *capacity * 2;
	return alloc_resize(items, *capacity, item_size);
}

#define vec_item_size(vec) sizeof(__typeof__(*(vec)->items))

/* Makes room for `extra` more items. */
#define vec_reserve(vec, extra)                                                          \
	((vec)->items = vec_grow((vec)->items, &(vec)->capacity, (vec)->count + (extra), \
				 vec_item_size(vec)))

#define vec_push(vec, ...)                                         \
	do {                                                       \
		__typeof__(*(vec)->items) pushed_ = (__VA_ARGS__); \
		vec_reserve(vec, 1);                               \
		(vec)->items[(vec)->count++] = pushed_;            \
	} while (0)

#define vec_append(vec, source, n)                                  \
	do {                                                        \
		size_t appended_ = (n);                             \
		vec_reserve(vec, appended_);                        \
		if (appended_)                                      \
			memcpy((vec)->items + (vec)->count, source, \
			       appended_ * vec_item_size(vec));     \
		(vec)->count += appended_;                          \
	} while (0)

#define vec_insert(vec, index, ...)                                       \
	do {                                                              \
		__typeof__(*(vec)->items) inserted_ = (__VA_ARGS__);      \
		size_t place_ = (index);                                  \
		vec_reserve(vec, 1);                                      \
		memmove((vec)->items + place_ + 1, (vec)->items + place_, \
			((vec)->count++ - place_) * vec_item_size(vec));  \
		(vec)->items[place_] = inserted_;                         \
	} while (0)

#define vec_remove(vec, index)                                            \
	do {                                                              \
		size_t place_ = (index);                                  \
		memmove((vec)->items + place_, (vec)->items + place_ + 1, \
			(--(vec)->count - place_) * vec_item_size(vec));  \
	} while (0)

/* Grows the array to at least `n` items, the new ones zeroed. */
#define vec_extend(vec, n)                                                     \
	do {                                                                   \
		size_t wanted_ = (n);                                          \
		if (wanted_ > (vec)->count) {                                  \
			vec_reserve(vec, wanted_ - (vec)->count);              \
			memset((vec)->items + (vec)->count, 0,                 \
			       (wanted_ - (vec)->count) * vec_item_size(vec)); \
			(vec)->count = wanted_;                                \
		}                                                              \
	} while (0)

#define vec_sort(vec, compare)                                                          \
	do {                                                                            \
		if ((vec)->count > 1)                                                   \
			qsort((vec)->items, (vec)->count, vec_item_size(vec), compare); \
	} while (0)

/* In an array sorted by `field`: how many items have it at or below `key`. */
#define vec_count_up_to(vec, field, key)                          \
	__extension__({                                           \
		size_t low_ = 0, high_ = (vec)->count;            \
		while (low_ < high_) {                            \
			size_t middle_ = (low_ + high_) / 2;      \
			if ((vec)->items[middle_].field <= (key)) \
				low_ = middle_ + 1;               \
			else                                      \
				high_ = middle_;                  \
		}                                                 \
		low_;                                             \
	})

#define vec_for_each(item, vec)                                \
	for (__typeof__(*(vec)->items) *(item) = (vec)->items; \
	     (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define vec_free(vec)                               \
	do {                                        \
		free((vec)->items);                 \
		(vec)->items = NULL;                \
		(vec)->count = (vec)->capacity = 0; \
	} while (0)

/* For comparison functions: -1, 0 or 1. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
