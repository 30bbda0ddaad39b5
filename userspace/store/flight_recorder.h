// SPDX-License-Identifier: GPL-2.0-only
/* A flight recorder: the last few segments, kept in a memfd whose older pages are freed. */
#pragma once

#include "collect/collector.h"
#include "store/settings.h"

struct flight_recorder {
	int fd; /* for the writer */
	const struct store_settings *settings;
	VEC(struct collector_mark) segments; /* where each that is kept begins */
	bool was_cut_short;		     /* by the limit on memory */

	/* Dumps that the recorded programs cause. */
	const char *cause;     /* of one that is still to be written, or NULL */
	uint64_t next_allowed; /* the elapsed time before which none is written */
	uint64_t keep_since;   /* the recorded time at which its cause began */
	bool is_for_outsider;  /* no other has asked for it */
	uint64_t next_for_outsiders, next_warning; /* elapsed times too */
	bool has_seen_hang[STANDING_COUNT]; /* a heartbeat that is still missing has had its dump */
};

bool flight_init(struct flight_recorder *flight, const struct store_settings *settings,
		 struct error *error);
void flight_deinit(struct flight_recorder *flight);

/* After each poll and each new segment: drops what is too old, and notices causes for a dump. */
void flight_update(struct flight_recorder *flight, const struct collector_status *status);
uint64_t flight_segment_time_left(const struct flight_recorder *flight,
				  const struct collector_status *status);
bool flight_wants_segment(const struct flight_recorder *flight,
			  const struct collector_status *status);
bool flight_wants_dump(const struct flight_recorder *flight, const struct collector_status *status);

/* A dump is being made, which serves every cause that was waiting for one. */
void flight_note_dump(struct flight_recorder *flight, const struct collector_status *status);
/* Copies all that is kept, which must end with a whole segment. Sets errno on failure. */
bool flight_copy(const struct flight_recorder *flight, const struct collector_status *status,
		 int fd);
