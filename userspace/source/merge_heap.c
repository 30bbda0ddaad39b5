// SPDX-License-Identifier: GPL-2.0-only
#include "source/merge_heap.h"

void merge_heap_deinit(struct merge_heap *heap)
{
	vec_free(heap);
	vec_free(&heap->replayed);
	vec_free(&heap->delivering);
}

void merge_heap_add(struct merge_heap *heap, size_t ring, uint64_t time)
{
	size_t at = heap->count;

	vec_extend(heap, at + 1);
	for (; at && heap->items[(at - 1) / 2].time > time; at = (at - 1) / 2)
		heap->items[at] = heap->items[(at - 1) / 2];
	heap->items[at] = (struct merge_entry){ time, ring };
}

/* Gives the earliest ring a new time, and moves it down to its place. */
static void advance(struct merge_heap *heap, uint64_t time)
{
	struct merge_entry *items = heap->items, moved = { time, items[0].ring };
	size_t at = 0;

	for (size_t child = 1; child < heap->count; at = child, child = 2 * child + 1) {
		child += child + 1 < heap->count && items[child + 1].time < items[child].time;
		if (items[child].time >= time)
			break;
		items[at] = items[child];
	}
	items[at] = moved;
}

/* Delivers the records from offset `at` up to the time `until`. Returns the next offset. */
static size_t deliver_replayed(const struct bytes *records, size_t at, uint64_t until,
			       struct record_sink *sink)
{
	while (at < records->count) {
		const struct ringprof_record *record = (const void *)(records->items + at);

		if (record->time > until)
			break;
		at += record->size;
		sink->take(sink, 0, record);
	}
	return at;
}

void merge_heap_drain(struct merge_heap *heap, uint64_t until, ring_reader *read, void *context,
		      struct record_sink *sink)
{
	/* The sink may ask for more replays meanwhile; those wait for the next merge. */
	struct bytes replayed = heap->replayed;
	size_t at = 0;

	heap->replayed = heap->delivering;
	heap->replayed.count = 0;
	heap->delivering = replayed;
	while (heap->count && heap->items[0].time <= until) {
		at = deliver_replayed(&replayed, at, heap->items[0].time, sink);
		advance(heap, read(context, heap->items[0].ring, sink));
	}
	deliver_replayed(&replayed, at, UINT64_MAX, sink);
	heap->count = 0;
}
