// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel's perf events and their rings.
 *
 * Each CPU has a ring for samples and another for map and task records, so that a flood of the
 * first cannot push out the second.
 */
#pragma once

#include <linux/perf_event.h>

#include "source/source.h"

/* A perf record's size has 16 bits, and the kernel shortens a stack copy to fit. */
enum { PERF_MAX_RECORD = 64 << 10 };

struct perf_ring {
	int fd;
	unsigned int cpu;
	bool has_samples;
	struct perf_event_mmap_page *control;
	const uint8_t *data;
	uint64_t size, head, tail;
	uint64_t throttled_at;
	uint64_t earlier_tail; /* the tail at the previous drain */
	uint64_t most_unread;  /* the most that it can have held since its newest record */
};

struct perf_events {
	VEC(struct perf_ring) rings;
	VEC(int) samplers, trackers;
	struct map attached_to;	      /* from an event's id to the thread that it was opened on */
	struct number_list processes; /* those that were attached to */
	int epoll;

	uint64_t period;
	uint32_t stack_size; /* 0 for no user stacks */
	bool has_kernel, has_cgroups;
	bool follows_command;
	bool wants_data_maps; /* to see the SDK's memfds, which are not executable */
	bool may_repeat; /* a thread may have inherited events and been given its own as well */
};

/* What every record has: at the start of a sample, and at the end of any other. */
struct perf_origin {
	uint32_t pid, tid;
	uint64_t time, event;
};

/* Call perf_events_close() whether or not it succeeds. */
bool perf_events_open(struct perf_events *events, const struct source_request *request,
		      struct error *error);
void perf_events_close(struct perf_events *events);
void perf_events_enable(struct perf_events *events, bool enable);
/* All samples that the kernel dropped, whether or not a record has said so yet. */
uint64_t perf_events_lost(const struct perf_events *events);

/* Copies from `offset` bytes past the tail, across the ring's end if need be. */
static inline void perf_ring_read(const struct perf_ring *ring, size_t offset, size_t size,
				  void *to)
{
	size_t at = (ring->tail + offset) & (ring->size - 1), first = ring->size - at;

	if (size <= first) {
		memcpy(to, ring->data + at, size);
		return;
	}
	memcpy(to, ring->data + at, first);
	memcpy((uint8_t *)to + first, ring->data, size - first);
}

static inline uint64_t perf_ring_word(const struct perf_ring *ring, size_t offset)
{
	return *(const uint64_t *)(ring->data + ((ring->tail + offset) & (ring->size - 1)));
}
