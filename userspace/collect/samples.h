// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns samples, the timer's and all others, into events: unwound, with a frame for each address.
 */
#pragma once

#include "events/dispatch.h"
#include "runtimes/runtimes.h"
#include "sdk_reader/stack_labels.h"
#include "track/kernel_frames.h"
#include "track/user_frames.h"

struct samples {
	struct segment *segment;
	struct processes *processes;
	struct runtimes runtimes;
	struct kernel_frames kernel;
	struct labels labels;
	uint64_t period;  /* the timer's, while it is not throttled */
	uint32_t *frames; /* room to build a stack in */
	uint64_t *frame_sps;

	VEC(struct waiting_sample) waiting; /* for the copy of a remote file */
	size_t waiting_bytes;
};

void samples_init(struct samples *samples, struct processes *processes);
void samples_deinit(struct samples *samples);

/* `handler` is NULL for one of the timer's. */
void samples_take(struct samples *samples, unsigned int cpu, const struct ringprof_sample *sample,
		  struct handler *handler);
/* Takes the waiting samples whose files have arrived; with `give_up`, all of them. */
void samples_retry(struct samples *samples, bool give_up);
