// SPDX-License-Identifier: GPL-2.0-only
/* One end of a time range, as typed. What it means may depend on when the recording was made. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct moment {
	enum { MOMENT_OPEN, MOMENT_OFFSET, MOMENT_TIME_OF_DAY, MOMENT_ABSOLUTE } form;
	uint64_t nanoseconds; /* since the recording's start, local midnight or 1970 */
};

/* "", "2.5", "300ms", "14:03", "14:03:07.25", "2025-03-01T14:03:07Z", or seconds since 1970. */
bool moment_parse(const char *text, struct moment *moment);

/* In nanoseconds since 1970, for a recording from `start` to `end`. An open one gives `open`. */
uint64_t moment_resolve(struct moment moment, uint64_t start, uint64_t end, uint64_t open);
