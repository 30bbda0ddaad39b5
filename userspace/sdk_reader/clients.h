// SPDX-License-Identifier: GPL-2.0-only
/* The recorded processes that use the SDK, or whose calls are traced: their boards and queues. */
#pragma once

#include "sdk_reader/note_queue.h"
#include "sdk_reader/pauses.h"

struct sdk_settings {
	char *markers; /* globs, separated by commas, or NULL */
	bool calls;
	uint32_t max_depth;    /* of calls; 0 for no limit */
	uint64_t min_duration; /* of a call, in nanoseconds */
	uint32_t sudo_user;    /* counts as the recorder's own user too */
};

/* What may make a flight recorder dump. Each time is the longest of its sort, in nanoseconds. */
struct dump_causes {
	bool is_requested; /* by ringprof_dump() */
	uint64_t syscall;
	uint64_t stall;	  /* a gap between heartbeats that has ended */
	uint64_t silence; /* the same, or one that is still open */
};

/* An outsider is a process that is neither a named target nor of the recorder's own user. */
enum standing { INSIDER, OUTSIDER, STANDING_COUNT };

struct sdk_client {
	struct tracked_process *process;
	VEC(struct board) boards;
	VEC(struct note_queue *) queues;
};

struct sdk_clients {
	const struct sdk_settings *settings;
	struct note_reader reader;
	struct ringprof_seat seat; /* what this recorder asks of every client */
	char *variable;		   /* the same, as RINGPROF_SDK_VARIABLE has it; may be empty */
	struct pauses pauses;
	VEC(struct sdk_client *) all;
	struct map by_inode; /* the boards and channels that are mapped here */

	struct dump_causes causes[STANDING_COUNT];
	bool is_asked_to_resume;
	bool has_queues, has_seen_markers;
};

/* In standby, the recording is paused until `ctl` or one of the clients resumes it. */
void clients_init(struct sdk_clients *clients, const struct sdk_settings *settings,
		  struct user_frames *frames, bool in_standby);
/* Call it before processes_deinit(). */
void clients_deinit(struct sdk_clients *clients);

/* This may ask /proc. The process may be NULL if it is unknown. */
enum standing clients_standing(struct sdk_clients *clients, struct tracked_process *process);

/* Takes a record with RINGPROF_MAP_SHARED. */
void clients_take_map(struct sdk_clients *clients, const struct ringprof_map *map);
/* Records the client's open calls and spans as ending at that time, and frees it. */
void clients_remove(struct sdk_clients *clients, struct sdk_client *client, uint64_t time);

/* Call it before each drain. */
void clients_prepare(struct sdk_clients *clients);
/* Call it after each drain, once the queues have been read. */
void clients_poll(struct sdk_clients *clients);
/* Removes what clients had paused from the open segment's events, from that index on. */
void clients_filter(struct sdk_clients *clients, size_t from);

/* The rule holds for later clients too. False if there is no room for it. */
bool clients_enable(struct sdk_clients *clients, const char *glob, bool on);
/* Returns how many of the known markers match. */
size_t clients_count_markers(const struct sdk_clients *clients, const char *glob);
void clients_end_standby(struct sdk_clients *clients);

/* Records the stalls in progress. */
void clients_cut(struct sdk_clients *clients);
/* When the recording ends: warns if markers or calls were wanted, and there were none. */
void clients_warn_if_unused(struct sdk_clients *clients);
/* Whether a queue could fill, or a client waits for an answer, so that polls should come often. */
bool clients_are_busy(const struct sdk_clients *clients);
