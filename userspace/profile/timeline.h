// SPDX-License-Identifier: GPL-2.0-only
/* Events in time order, and which of them lie within which. */
#pragma once

#include "profile/profile.h"

struct event_list {
	VEC_FIELDS(const struct event *);
};

/* It includes `from` and excludes `to`. */
struct window {
	uint64_t from, to;
};

/* How much of an event with a duration lies in the window. */
static inline uint64_t window_overlap(struct window window, const struct event *event)
{
	uint64_t end = event->time + event->weight;
	uint64_t first = MAX(event->time, window.from);
	uint64_t last = MIN(end, window.to);

	return last > first ? last - first : 0;
}

/* A key that stays the same when a thread changes its name or cgroup. */
static inline uint64_t thread_identity(const struct profile *profile, uint32_t id)
{
	const struct thread *thread = &profile->threads.items[id];

	return (uint64_t)thread->process << 32 | thread->tid;
}

/* By time. Of two that start together the outer comes first: the longer, or else the shallower. */
void timeline_sort(struct event_list *events, const struct profile *profile);

/*
 * For each of the profile's events of one kind, by its index: its time in the window, less that of
 * those directly within it in its thread. The caller frees the array.
 */
uint64_t *timeline_own_times(const struct profile *profile, int kind, struct window window);
