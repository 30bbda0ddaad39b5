// SPDX-License-Identifier: GPL-2.0-only
/* The recorded programs that use the SDK, or whose calls are traced: their boards and channels. */
#pragma once

#include "sdk_reader/board.h"
#include "sdk_reader/note_queue.h"
#include "sdk_reader/pauses.h"

struct programs {
	struct channel_reader reader;
	struct ringprof_seat wishes;
	char *setting; /* the same, as RINGPROF_SDK_VARIABLE has it; may be empty */
	struct pauses pauses;
	VEC(struct program *) all;
	struct map by_inode; /* the files that are mapped here */

	/* Called when many events have gathered, to have them written. */
	void (*spill)(void *context);
	void *context;
	bool needs_segment; /* whoever is being served holds indexes into it: spill() must not end
			       it */

	uint64_t dump_requests;
	uint64_t silence; /* as heartbeat_silence in struct recorder_status */
	bool is_asked_to_resume;
	bool has_backlog, has_channels, has_seen_any;
};

void programs_init(struct programs *programs, struct samples *samples, void (*spill)(void *context),
		   void *context);
/* Before the tasks go. */
void programs_deinit(struct programs *programs);

/* For a record with RINGPROF_MAP_SHARED. */
void programs_take_map(struct programs *programs, const struct ringprof_map *map);
/* Before a record changes a process's mappings: reads the calls that the old ones must name. */
void programs_catch_up(struct programs *programs, const struct ringprof_record *record);
/* Before and after each drain of the source. */
void programs_prepare(struct programs *programs);
void programs_poll(struct programs *programs);
/* Removes what programs had paused from the open segment's events, from that index on. */
void programs_filter(struct programs *programs, size_t from);

/* Holds for programs that come later too. False if there is no room for the rule. */
bool programs_enable(struct programs *programs, const char *glob, bool on);
/* Returns how many of the known markers match. */
size_t programs_count_markers(const struct programs *programs, const char *glob);
/* Tells the programs that the recorder no longer waits for one of them to resume. */
void programs_wake(struct programs *programs);
/* Records the stalls in progress. */
void programs_cut(struct programs *programs);
/* Records the calls and spans in progress, and lets go of the programs. */
void programs_stop(struct programs *programs);

/* The milliseconds that the next poll may wait, of the `most` that it otherwise could. */
int programs_patience(const struct programs *programs, int most);
