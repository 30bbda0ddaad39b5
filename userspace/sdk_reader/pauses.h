// SPDX-License-Identifier: GPL-2.0-only
/* When each process had paused its own recording, so that those events can be left out. */
#pragma once

#include "track/segment.h"

enum pause_state { PAUSE_NEITHER, PAUSE_PAUSED, PAUSE_RESUMED };

/* Starts zeroed. */
struct pauses {
	struct map by_pid;
	uint64_t counted_until;
	bool only_resumed; /* a process that has neither paused nor resumed counts as paused */
};

void pauses_deinit(struct pauses *pauses);

/* Times are the source's. */
void pauses_note(struct pauses *pauses, const struct ringprof_record *process, uint64_t time,
		 enum pause_state state);
/* After an exec the process is no longer paused. After an exit its history stays for a while. */
void pauses_end(struct pauses *pauses, const struct ringprof_record *process, uint64_t time,
		bool is_exec);
void pauses_sweep(struct pauses *pauses, uint64_t now);

enum pause_state pauses_latest(const struct pauses *pauses, const struct ringprof_record *process);
/* Removes what was paused from the open segment's events, from the one with that index on. */
void pauses_filter(const struct pauses *pauses, struct segment *segment, size_t from);
/* Adds up how long processes were paused, from `counted_until` to that time, and moves it there. */
uint64_t pauses_count(struct pauses *pauses, uint64_t until);
