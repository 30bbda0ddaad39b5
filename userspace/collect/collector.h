// SPDX-License-Identifier: GPL-2.0-only
/* Drains a source into a profile's file. It never sleeps for long, and knows nothing of signals. */
#pragma once

#include "events/settings.h"
#include "profile/summary.h"
#include "profile/writer.h"
#include "sdk_reader/clients.h"

struct collector_settings {
	struct segment_settings segment;
	struct event_settings events;
	struct sdk_settings sdk;
	bool paused;	      /* at the start */
	bool is_live;	      /* events are printed at once, so they wait for their names */
	bool outlives_writer; /* a failed write is no error here: its owner looks for those */
};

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
	struct collector_mark segment_start;
	int timeout_ms; /* how long the next poll may be put off */
	int clock_fd;	/* readable once the wall clock has jumped */
	bool is_paused;
	bool clock_has_jumped; /* all so far has the old clock's times, and the rest will not */
	bool has_processes;    /* some are alive, or those that run are not all known yet */
	size_t unnamed;	       /* addresses that wait for their names */
	struct dump_causes causes[STANDING_COUNT]; /* since collector_forget_causes() */
};

/* Told each warning that goes into the profile. */
typedef void warning_observer(void *context, const char *text);

/* The settings, the source, the broker and the writer stay the caller's. */
struct collector *collector_create(const struct collector_settings *settings,
				   struct sample_source *source, struct child *broker,
				   struct profile_writer *writer, warning_observer *warn,
				   void *context);
void collector_destroy(struct collector *collector);

/* The value that a command needs in RINGPROF_SDK_VARIABLE, to be recorded from its very start. */
const char *collector_sdk_variable(const struct collector *collector);
/* Defines the events. It needs the caller's privileges, and reads no record. */
bool collector_start_events(struct collector *collector, struct error *error);
/* Without privileges: starts the naming thread, learns the running processes, starts sampling. */
bool collector_start(struct collector *collector, int niceness, struct error *error);

/* Call this as often as the status says, and when its or the source's descriptor is readable. */
bool collector_poll(struct collector *collector, struct error *error);
struct collector_status collector_status(const struct collector *collector);
void collector_forget_causes(struct collector *collector);
void collector_warn_of_gap(struct collector *collector, uint64_t nanoseconds);

/* Nothing that happens between these two is recorded. Each may be repeated. */
void collector_pause(struct collector *collector);
bool collector_resume(struct collector *collector, struct error *error);
/* Turns the events and markers that match on or off. False if the request is not taken. */
bool collector_enable(struct collector *collector, const char *glob, bool on, size_t *matches);

/* Records the waits and stalls in progress, up to now. Stopping and pausing do so themselves. */
void collector_cut(struct collector *collector);
/* Waits up to that long for names and remote files. Returns true once none is outstanding. */
bool collector_settle(struct collector *collector, int wait_ms);
/* Ends the open segment. What collector_settle() still waits for stays without names. */
bool collector_next_segment(struct collector *collector, struct error *error);

/* To end: stop; settle until that returns true, or until the user will not wait; finish. */
void collector_stop(struct collector *collector);
bool collector_finish(struct collector *collector, struct error *error);
