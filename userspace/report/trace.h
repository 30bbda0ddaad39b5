// SPDX-License-Identifier: GPL-2.0-only
/* Events as lines of text, in the manner of perf trace. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* Times are shown as milliseconds since `start`. */
void trace_print_event(const struct profile *profile, const struct event *event, uint64_t start,
		       FILE *out);
/* The event's frames from the innermost out, and then those of any stack among its fields. */
void trace_print_stacks(const struct profile *profile, const struct event *event, FILE *out);
