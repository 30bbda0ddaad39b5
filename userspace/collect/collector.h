// SPDX-License-Identifier: GPL-2.0-only
/* Drains a source into a profile's file. It never sleeps for long, and knows nothing of signals. */
#pragma once

#include "profile/summary.h"
#include "profile/writer.h"
#include "source/source.h"

/* A point in a recording. */
struct collector_mark {
	uint64_t bytes;	   /* written before it */
	uint64_t recorded; /* nanoseconds before it, without pauses */
};

struct collector_status {
	struct summary summary; /* of what has been written */
	uint64_t elapsed;	/* nanoseconds */
	uint64_t recorded;	/* the same, without pauses */
	uint64_t bytes;
	struct collector_mark segment_start; /* where the open one begins */
	uint64_t longest_syscall; /* since collector_forget_stalls(), with options->stall */
	int timeout_ms;		  /* how long the next poll may be put off */
	bool is_paused;
	size_t unnamed; /* addresses that wait for their names */
	size_t live_processes;
	uint64_t dump_requests; /* calls of ringprof_dump() so far */
	/* The longest gap in heartbeats that ended since then, or is still open. */
	uint64_t heartbeat_silence;
	uint64_t longest_stall; /* the same, of those that ended */
	bool is_replaying; /* the running processes are not all known yet: poll again at once */
};

/* Told each warning that goes into the profile. */
typedef void warning_observer(void *context, const char *text);

/* The source, the helper and the writer stay the caller's. */
struct collector *collector_create(const struct record_options *options,
				   struct sample_source *source, struct broker *broker,
				   struct profile_writer *writer, warning_observer *warn,
				   void *context);
void collector_destroy(struct collector *collector);

/* Learns the running processes, and starts sampling. Nothing is written yet. */
bool collector_start(struct collector *collector, struct error *error);
/* What a command needs in its environment, to be heard from its first instruction on. */
const char *collector_sdk_setting(const struct collector *collector);
/* Starts the second thread, which must come before any poll. */
bool collector_start_naming(struct collector *collector, int niceness, struct error *error);
/* Call this as often as the status says, and whenever the source's descriptor is readable. */
bool collector_poll(struct collector *collector, struct error *error);

/* Nothing that happens between these two is recorded. Each may be repeated. */
void collector_pause(struct collector *collector);
bool collector_resume(struct collector *collector, struct error *error);
/* Turns the events and markers that match on or off. False if the request is not taken. */
bool collector_enable(struct collector *collector, const char *glob, bool on, size_t *matches);
/* Records the waits in progress up to now. Stop and pause do so themselves. */
void collector_cut(struct collector *collector);
void collector_forget_stalls(struct collector *collector);
/* Ends the open segment. Call it only straight after collector_settle() has returned true. */
bool collector_next_segment(struct collector *collector, struct error *error);

/* To end: stop; settle until that returns true, or until the user will not wait; finish. */
void collector_stop(struct collector *collector);
bool collector_settle(struct collector *collector, int wait_ms);
bool collector_finish(struct collector *collector, struct error *error);

struct collector_status collector_status(const struct collector *collector);
