// SPDX-License-Identifier: GPL-2.0-only
/* The module's samples other than the timer's: asks for them, and gives each to its handler. */
#pragma once

#include "events/off_cpu.h"
#include "events/probes.h"
#include "events/syscalls.h"

struct events {
	struct segment *segment;
	struct waits waits;
	struct syscalls syscalls;
	struct probes probes;
};

void events_init(struct events *events, struct processes *processes);
void events_deinit(struct events *events);
/* Needs the privileges, and comes before the source is started. */
bool events_start(struct events *events, struct error *error);
void events_begin_segment(struct events *events);
/* Returns how many events and system calls match. */
size_t events_enable(struct events *events, const char *glob, bool on);

/* False for what the recorder's own code does in the command's process, before its exec. */
bool events_want(const struct events *events, const struct tracked_process *process,
		 const struct ringprof_sample *sample);
/* `event` has the sample's time, weight, thread and CPU. The stack has room for one more frame. */
void events_take(struct events *events, const struct ringprof_sample *sample, struct stack *stack,
		 struct event *event);

/* How the sample's user stack was taken. */
static inline enum unwind_mode events_unwind(const struct events *events,
					     const struct ringprof_sample *sample)
{
	return sample->record.type == RINGPROF_RECORD_EVENT ?
		       probes_unwind(&events->probes, sample) :
		       events->segment->options->unwind;
}
