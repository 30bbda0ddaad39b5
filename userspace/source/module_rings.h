// SPDX-License-Identifier: GPL-2.0-only
/* Reads the module's rings in place, merged with replayed records, in time order. */
#pragma once

#include "source/merge_heap.h"

struct ring {
	struct ringprof_control *control;
	const uint8_t *data;
	unsigned int cpu;
	uint64_t tail, head;
	uint64_t counts[RINGPROF_NR_COUNTS]; /* as of the last drain */
};

/* Starts zeroed, but for the two sizes. */
struct rings {
	uint32_t size, max_record;
	VEC(struct ring) rings;
	struct merge_heap heap;
	uint64_t lost_at; /* during a drain: when map or process records first went missing */
};

/* Delivers what has been replayed, and each ring's records up to `until`. */
void rings_drain(struct rings *rings, uint64_t until, struct record_sink *sink);
void rings_deinit(struct rings *rings);
