// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the module's rings in place, merged with replayed records, in time order. The exception is
 * a timer's sample with a user stack, which depends only on its process's records. If the drain has
 * none of those, the sample follows the record before it in its ring at once. A CPU's samples lie
 * side by side and are mostly one thread's, so on a large machine that saves a fifth of the time.
 */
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

	/* During a drain. */
	uint64_t until;
	uint64_t lost_at;  /* when map or process records first went missing */
	bool may_overtake; /* if so, this says which processes, by their ids, have other records: */
	bool keeps_order[16384];
};

/* Delivers what has been replayed, and each ring's records up to `until`. */
void rings_drain(struct rings *rings, uint64_t until, struct record_sink *sink);
void rings_deinit(struct rings *rings);
