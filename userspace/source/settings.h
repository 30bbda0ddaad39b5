// SPDX-License-Identifier: GPL-2.0-only
/* Where samples are taken, and how. */
#pragma once

#include "base/parse.h"

enum unwind_mode { UNWIND_DWARF, UNWIND_FP, UNWIND_NONE };
enum source_choice { SOURCE_BEST, SOURCE_MODULE, SOURCE_PERF };

enum {
	RECORD_DEFAULT_FREQUENCY = 1000,
	RECORD_MAX_FREQUENCY = 20000,
	RECORD_MIN_STACK_SIZE = 4 << 10,
	RECORD_DEFAULT_STACK_SIZE = 256 << 10,
	RECORD_MAX_STACK_SIZE = 1 << 20,
	RECORD_MIN_BUFFER = 64 << 10,
	RECORD_MAX_BUFFER = 256 << 20,
};

struct source_settings {
	bool whole_system;
	struct number_list pids, cpus;
	const char *cgroup;
	/* Of what those give, the collector keeps only these threads' or this user's. */
	struct number_list tids;
	bool has_uid;
	uint32_t uid;

	enum source_choice choice;
	bool is_quiet; /* do not say if perf events stand in for the module */
	enum unwind_mode unwind;
	uint32_t frequency;
	uint32_t stack_size;  /* 0 for the default */
	uint32_t buffer_size; /* 0 for the default */
};

static inline bool settings_cover_cpu(const struct source_settings *settings, uint32_t cpu)
{
	vec_for_each(chosen, &settings->cpus)
		if (*chosen == cpu)
			return true;
	return !settings->cpus.count;
}
