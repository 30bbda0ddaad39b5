// SPDX-License-Identifier: GPL-2.0-only
/* Private to collect/: what collector.c, which drains, shares with flush.c, which writes. */
#pragma once

#include "collect/collector.h"
#include "collect/samples.h"

struct collector {
	struct record_sink sink; /* first, so that its address is that of the whole */
	const struct collector_settings *settings;
	struct segment segment;
	struct namer *namer;
	struct files files;
	struct processes processes;
	struct samples samples;
	struct events events;
	struct sdk_clients clients;

	uint64_t began; /* 0 until sampling starts */
	uint64_t swept_at;
	uint32_t replay_from; /* the next id to ask for, or 0 */
	bool has_replayed;    /* since the last drain */
	bool has_unread_notes;
	bool is_paused;
	uint64_t paused_at;
	int64_t clock_step; /* found by the last poll, and taken by the next */

	struct profile_writer *writer;
	warning_observer *warn;
	void *context;
	size_t warnings_told, events_reviewed;
	uint64_t flushed_at;
	struct summary summary;
	struct collector_mark segment_start;
};

/* Makes the recording's last interval reach to the last drain, unless it is paused. */
void collector_extend_interval(struct collector *collector);
/* Removes those of the new events that came during a pause, and notes the longest system call. */
void collector_review_events(struct collector *collector);
/* Writes what is new, if that is due or `is_urgent`. This may end the segment. */
bool collector_flush(struct collector *collector, bool is_urgent, struct error *error);
