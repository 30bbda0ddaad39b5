// SPDX-License-Identifier: GPL-2.0-only
/* A view's longest events, arranged so that the long sleeps of idle threads come last. */
#pragma once

#include "profile/view.h"

enum { RANKED_KEPT = 4 };

/* The waits, system calls or calls with one stack, name and state; or one other event. */
struct ranked {
	const struct event *longest[RANKED_KEPT]; /* in that order; NULL after the last */
	uint64_t count, threads, weight;
	/* Sleeps that reach beyond the recording, or that fill nearly all of a thread's time. */
	bool idle;
};

struct ranking {
	VEC_FIELDS(struct ranked); /* the idle ones last; otherwise the longest first */
	size_t busy_count;
};

void ranking_init(struct ranking *ranking, const struct view *view);

/* The time that a thread spent in one stack and state. */
struct activity {
	const struct event *example;
	uint64_t weight;
};

struct activities {
	VEC_FIELDS(struct activity);
};

/*
 * Makes a view of what threads were doing, on and off the CPU, sorted by thread, kind and time. It
 * is zeroed if the profile has neither samples nor waits. Release it with view_deinit().
 */
void history_init(struct view *history, const struct profile *profile, const struct filter *filter);
/* Replaces `activities` with those of the event's thread while it lasted, heaviest first. */
void history_find(const struct view *history, const struct event *during,
		  struct activities *activities);
