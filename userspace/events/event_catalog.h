// SPDX-License-Identifier: GPL-2.0-only
/* The counters and tracepoints that -e can name. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/vec.h"

struct counter_type {
	const char *name;
	bool is_hardware;
	uint32_t id; /* a PERF_COUNT_* */
	uint64_t default_period;
	const char *meaning;
};

/* Ends with an empty one. */
extern const struct counter_type counter_types[];

/* Whether this machine has a PMU that counts it. True if that cannot be found out. */
bool counter_is_available(const struct counter_type *type);

struct tracepoint_names {
	VEC_FIELDS(char *);
};

/* Appends, in order, each "group:name" that matches. */
bool tracepoints_find(const char *glob, struct tracepoint_names *names, struct error *error);
void tracepoint_names_deinit(struct tracepoint_names *names);
/* The text of its format file, with a final zero that is not counted. */
bool tracepoint_read_format(const char *name, struct bytes *format, struct error *error);
