// SPDX-License-Identifier: GPL-2.0-only
/* Events as lines of text or as a summary, in the manner of perf trace. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "report/terminal.h"

/* Times are shown as milliseconds since `start`. */
void trace_print_event(const struct profile *profile, const struct event *event, uint64_t start,
		       FILE *out);
/* The event's frames from the innermost out, and then those of any stack among its fields. */
void trace_print_stacks(const struct profile *profile, const struct event *event, FILE *out);

/* Prints "O_RDONLY|O_CLOEXEC", "SIGINT" or "0644". Returns false if no rule applies. */
bool trace_print_constant(const char *call, const char *argument, uint64_t value, FILE *out);

/* Counts, errors and latencies by kind and system call, in bounded memory. Starts zeroed. */
struct trace_summary {
	struct interner names;
	VEC(struct trace_row) rows;
};

void trace_summary_add(struct trace_summary *summary, const struct profile *profile,
		       const struct event *event);
/* Also releases the summary. */
void trace_summary_print(struct trace_summary *summary, const struct terminal *terminal);
