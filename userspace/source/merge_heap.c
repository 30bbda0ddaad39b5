// SPDX-License-Identifier: GPL-2.0-only
#include "source/merge_heap.h"

void order_add(struct order *order, uint32_t stream, uint64_t time)
{
	size_t at = order->count;

	vec_extend(order, at + 1);
	for (; at && order->items[(at - 1) / 2].time > time; at = (at - 1) / 2)
		order->items[at] = order->items[(at - 1) / 2];
	order->items[at] = (struct order_entry){ time, stream };
}

void order_advance(struct order *order, uint64_t time)
{
	struct order_entry *heap = order->items, moved = { time, heap[0].stream };
	size_t at = 0;

	for (size_t child = 1; child < order->count; at = child, child = 2 * child + 1) {
		child += child + 1 < order->count && heap[child + 1].time < heap[child].time;
		if (heap[child].time >= time)
			break;
		heap[at] = heap[child];
	}
	heap[at] = moved;
}

void order_remove(struct order *order)
{
	order->items[0] = order->items[--order->count];
	order_advance(order, order->items[0].time);
}
