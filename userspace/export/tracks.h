// SPDX-License-Identifier: GPL-2.0-only
/*
 * A view's events by thread, for the viewers that draw a timeline for each. They know a thread by
 * its number alone, so where one number served twice (an exec, a reused pid, merged hosts) the
 * busiest one keeps it and the others get numbers above any real one.
 */
#pragma once

#include "profile/view.h"

struct track {
	struct event_list events; /* by time; of two that start together, the longer first */
	const struct process *process;
	const char *name;	  /* the thread's last name */
	const char *process_name; /* a process without a name gets the thread's */
	uint32_t pid, tid;
	bool starts_process;
	uint64_t weight, process_weight; /* of samples alone, if there are any */
};

struct tracks {
	VEC_FIELDS(struct track); /* a process's are together; the busiest first */
	struct map taken_ids;
	uint32_t spare_id; /* no process or thread has this number, or any above it */
};

void tracks_init(struct tracks *tracks, const struct view *view);
void tracks_deinit(struct tracks *tracks);
