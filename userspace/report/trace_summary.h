// SPDX-License-Identifier: GPL-2.0-only
/* Counts, errors and latencies by kind of event and by system call, in bounded memory. */
#pragma once

#include "profile/profile.h"
#include "report/terminal.h"

/* Starts zeroed. */
struct trace_summary {
	struct interner names;
	VEC(struct trace_row) rows;
};

void trace_summary_deinit(struct trace_summary *summary);
void trace_summary_add(struct trace_summary *summary, const struct profile *profile,
		       const struct event *event);
/* No more can be added afterwards. */
void trace_summary_print(struct trace_summary *summary, const struct terminal *terminal);
