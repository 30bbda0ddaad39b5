// SPDX-License-Identifier: GPL-2.0-only
/* What -e names: tracepoints, counters, kprobes and uprobes. Each name is a kind of event. */
#pragma once

#include "events/tracepoint.h"

struct probe {
	char *name;
	enum unwind_mode unwind;
	struct tracepoint tracepoint; /* empty for the other sources */
	uint16_t kind;		      /* in the open segment */
};

struct probes {
	struct segment *segment;
	VEC(struct probe) by_id; /* as the module numbers them; a uprobe may have several */
};

void probes_init(struct probes *probes, struct segment *segment);
void probes_deinit(struct probes *probes);
bool probes_start(struct probes *probes, struct error *error);
void probes_begin_segment(struct probes *probes);
size_t probes_enable(struct probes *probes, const char *glob, bool on);

enum unwind_mode probes_unwind(const struct probes *probes, const struct ringprof_sample *sample);
/* Returns whether the event is to be kept. */
bool probes_describe(struct probes *probes, const struct ringprof_sample *sample,
		     struct event *event);
