// SPDX-License-Identifier: GPL-2.0-only
/* The options that say what to record, for every command that records. */
#pragma once

#include "capture/options.h"

/* Values from RECORD_OPTION_FIRST up to RECORD_OPTION_END are taken. */
enum {
	RECORD_OPTION_FIRST = 0x400,
	RECORD_OPTION_CGROUP = RECORD_OPTION_FIRST,
	RECORD_OPTION_UNWIND,
	RECORD_OPTION_STACK_SIZE,
	RECORD_OPTION_BUFFER,
	RECORD_OPTION_USER,
	RECORD_OPTION_SYMBOLS,
	RECORD_OPTION_SOURCE,
	RECORD_OPTION_PRIVATE,
	RECORD_OPTION_COUNTERS,
	RECORD_OPTION_LOGS,
	RECORD_OPTION_OFF_CPU,
	RECORD_OPTION_OFF_CPU_WAKERS,
	RECORD_OPTION_SYSCALLS,
	RECORD_OPTION_MIN_DURATION,
	RECORD_OPTION_MARKERS,
	RECORD_OPTION_CALLS,
	RECORD_OPTION_MAX_DEPTH,
	RECORD_OPTION_END
};

void record_options_init(struct record_options *options);
void record_options_deinit(struct record_options *options);

/* Takes one of those, or one of the letters o F d a p C e. Returns 0, or complains and returns 2.
 */
int record_options_take(struct record_options *options, int option, const char *value);
