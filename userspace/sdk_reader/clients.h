// SPDX-License-Identifier: GPL-2.0-only
/* The recorded programs that use the SDK, or whose calls are traced: their boards and channels. */
#pragma once

#include "sdk_reader/board.h"
#include "sdk_reader/note_queue.h"
#include "sdk_reader/pauses.h"

struct sdk_clients {
	struct note_reader reader;
	struct ringprof_seat settings;
	char *setting; /* the same, as RINGPROF_SDK_VARIABLE has it; may be empty */
	struct pauses pauses;
	VEC(struct sdk_client *) all;
	struct map by_inode; /* the files that are mapped here */

	/* Called when many events have gathered, to have them written. */
	void (*spill)(void *context);
	void *context;
	bool needs_segment; /* whoever is being served holds indexes into it: spill() must not end
			       it */

	uint64_t dump_requests;
	uint64_t silence; /* as heartbeat_silence in struct collector_status */
	bool is_asked_to_resume;
	bool has_backlog, has_queues, has_seen_any;
};

void clients_init(struct sdk_clients *clients, struct samples *samples,
		  void (*spill)(void *context), void *context);
/* Before the tasks go. */
void clients_deinit(struct sdk_clients *clients);

/* For a record with RINGPROF_MAP_SHARED. */
void clients_take_map(struct sdk_clients *clients, const struct ringprof_map *map);
/* Before a record changes a process's mappings: reads the calls that the old ones must name. */
void clients_catch_up(struct sdk_clients *clients, const struct ringprof_record *record);
/* Before and after each drain of the source. */
void clients_prepare(struct sdk_clients *clients);
void clients_poll(struct sdk_clients *clients);
/* Removes what programs had paused from the open segment's events, from that index on. */
void clients_filter(struct sdk_clients *clients, size_t from);

/* Holds for programs that come later too. False if there is no room for the rule. */
bool clients_enable(struct sdk_clients *clients, const char *glob, bool on);
/* Returns how many of the known markers match. */
size_t clients_count_markers(const struct sdk_clients *clients, const char *glob);
/* Tells the programs that the recorder no longer waits for one of them to resume. */
void clients_end_standby(struct sdk_clients *clients);
/* Records the stalls in progress. */
void clients_cut(struct sdk_clients *clients);
/* Records the calls and spans in progress, and lets go of the programs. */
void clients_stop(struct sdk_clients *clients);

/* The milliseconds that the next poll may wait, of the `most` that it otherwise could. */
int clients_timeout(const struct sdk_clients *clients, int most);
