// SPDX-License-Identifier: GPL-2.0-only
/* Turns the ticks with which programs stamp their notes into a source's time. */
#pragma once

#include "source/source.h"

struct tick_reading {
	uint64_t ticks, time;
};

struct ticks {
	bool are_tsc;
	struct tick_reading latest;
	struct tick_reading base, next_base; /* the rate is measured over the last few seconds */
	int64_t rate;			     /* nanoseconds in 2^32 ticks */
};

void ticks_init(struct ticks *ticks, struct sample_source *source);
/* Forgets the earlier readings: a suspend moves the two clocks apart. */
void ticks_restart(struct ticks *ticks, struct sample_source *source);
/* Compares the two clocks again. */
void ticks_calibrate(struct ticks *ticks, struct sample_source *source);
uint64_t ticks_now(const struct ticks *ticks);

/* `ahead` counts from the latest reading, and may be negative. */
static inline int64_t ticks_offset_to_time(const struct ticks *ticks, int64_t ahead)
{
	return (int64_t)(ticks->latest.time + (uint64_t)((__int128)ahead * ticks->rate >> 32));
}

static inline int64_t ticks_to_time(const struct ticks *ticks, uint64_t count)
{
	return ticks_offset_to_time(ticks, (int64_t)(count - ticks->latest.ticks));
}
