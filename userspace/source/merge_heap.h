// SPDX-License-Identifier: GPL-2.0-only
/* Merges streams that are each in time order: a heap of the time of each one's next record. */
#pragma once

#include <stdint.h>

#include "base/vec.h"

struct order_entry {
	uint64_t time;
	uint32_t stream;
};

/* Starts zeroed. While count is not 0, items[0] is the earliest. */
struct order {
	VEC_FIELDS(struct order_entry);
};

void order_add(struct order *order, uint32_t stream, uint64_t time);
/* The earliest stream has moved on, or has nothing more. */
void order_advance(struct order *order, uint64_t time);
void order_remove(struct order *order);
