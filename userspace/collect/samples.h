// SPDX-License-Identifier: GPL-2.0-only
/* Turns samples, the timer's and all others, into events: unwound, with a frame for each address.
 */
#pragma once

#include "events/dispatch.h"
#include "sdk_reader/stack_labels.h"
#include "track/kernel_frames.h"
#include "track/processes.h"

/* A sample that waits for a remote file, with its process's mappings as they were. */
struct waiting_sample {
	struct ringprof_sample *sample;
	struct address_space space;
	uint32_t thread;
	unsigned int cpu;
};

struct samples {
	struct unwind_host host; /* first, so that the one leads to the other */
	struct segment *segment;
	struct processes *processes;
	struct kernel_frames kernel;
	struct events events;
	struct labels labels;
	uint64_t period;
	uint16_t kind;

	const struct ringprof_record *unwinding;
	uint32_t *frames; /* room to build a stack in */
	VEC(struct waiting_sample) waiting;
	size_t waiting_bytes;
};

void samples_init(struct samples *samples, struct processes *processes);
void samples_deinit(struct samples *samples);
void samples_begin_segment(struct samples *samples);

void samples_take(struct samples *samples, unsigned int cpu, const struct ringprof_sample *sample);
/* Takes the waiting samples whose files have arrived; with `give_up`, all of them. */
void samples_retry(struct samples *samples, bool give_up);
