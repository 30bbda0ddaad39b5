// SPDX-License-Identifier: GPL-2.0-only
/* The stacks of traced calls, each made from its caller's and one function more. */
#pragma once

#include "collect/samples.h"

/* Of the open segment. Starts zeroed, but for `samples`. */
struct call_stacks {
	struct samples *samples;
	struct map by_caller; /* from a stack and a frame to the longer stack */
	uint32_t unknown;     /* the frame for addresses outside any file, plus one */
	struct stack *room;
};

void call_stacks_forget(struct call_stacks *stacks);

/* The frame of the function that starts at this address. */
uint32_t call_stacks_find_frame(struct call_stacks *stacks, const struct tracked_process *process,
				uint64_t address);
uint32_t call_stacks_add(struct call_stacks *stacks, uint32_t caller, uint32_t frame);

/* `caller` is 0 for an outermost call. */
static inline uint32_t call_stacks_extend(struct call_stacks *stacks, uint32_t caller,
					  uint32_t frame)
{
	uint32_t known = (uint32_t)map_get(&stacks->by_caller, (uint64_t)caller << 32 | frame);

	return known ? known : call_stacks_add(stacks, caller, frame);
}
