// SPDX-License-Identifier: GPL-2.0-only
/* Merges a source's rings, each in time order, with the records that it has replayed. */
#pragma once

#include "source/source.h"

/* Starts zeroed. */
struct merge_heap {
	/* The time of each ring's next record. The earliest is items[0]. */
	VEC_FIELDS(struct merge_entry {
		uint64_t time;
		size_t ring;
	});
	struct bytes replayed; /* whole records, for the next merge */
	struct bytes delivering;
};

/* Delivers one record of a ring. Returns the time of its next, or UINT64_MAX if it has none. */
typedef uint64_t ring_reader(void *context, size_t ring, struct record_sink *sink);

void merge_heap_deinit(struct merge_heap *heap);

/* Before each merge, for each ring: `time` is that of its first record, or UINT64_MAX. */
void merge_heap_add(struct merge_heap *heap, size_t ring, uint64_t time);
/* Delivers all replayed records, and those of the rings up to `until`. */
void merge_heap_drain(struct merge_heap *heap, uint64_t until, ring_reader *read, void *context,
		      struct record_sink *sink);

/* While the earliest ring is being read: the one after it, or NULL. */
static inline const struct merge_entry *merge_heap_second(const struct merge_heap *heap)
{
	if (heap->count < 2)
		return NULL;
	return &heap->items[1 + (heap->count > 2 && heap->items[2].time < heap->items[1].time)];
}
