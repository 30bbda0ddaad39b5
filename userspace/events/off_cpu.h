// SPDX-License-Identifier: GPL-2.0-only
/* Off-CPU time: the module's WAIT and WAKE records, as events of KIND_OFF_CPU. */
#pragma once

#include "track/processes.h"

struct waits {
	struct segment *segment;
	struct processes *processes;
	struct map wakes; /* from a woken thread's id to its struct wake */

	/* Of the open segment. */
	uint16_t kind;
	string_id state_field, waker_field, states[RINGPROF_WAIT_SHORT + 1];
	uint32_t short_frame; /* plus one */
};

void waits_init(struct waits *waits, struct processes *processes);
void waits_deinit(struct waits *waits);
bool waits_start(struct waits *waits, struct error *error);
void waits_begin_segment(struct waits *waits);
size_t waits_enable(struct waits *waits, const char *glob, bool on);

/* Keeps the stack until the wait that it ends arrives. */
void waits_note_waker(struct waits *waits, const struct ringprof_sample *sample,
		      const struct stack *stack);
/* Returns whether the event is to be kept. */
bool waits_describe(struct waits *waits, const struct ringprof_sample *sample, struct stack *stack,
		    struct event *event);
