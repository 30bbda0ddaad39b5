// SPDX-License-Identifier: GPL-2.0-only
#include "sdk_reader/call_stacks.h"

/* Deep recursion by ever new paths makes stacks far faster than segments can end. */
enum { MAX_STACK_BYTES = 128 << 20 };

void call_stacks_forget(struct call_stacks *stacks)
{
	map_deinit(&stacks->by_caller);
	free(stacks->room);
	*stacks = (struct call_stacks){ .samples = stacks->samples };
}

uint32_t call_stacks_find_frame(struct call_stacks *stacks, const struct tracked_process *process,
				uint64_t address)
{
	struct samples *samples = stacks->samples;
	struct profile *profile = &samples->segment->profile;
	uint32_t frame;

	files_make_room(samples->processes->files);
	samples->unwinding = &process->identity;
	if (unwind_find_frame(&samples->host, &process->space, address, &frame))
		return frame;
	if (!stacks->unknown) {
		uint32_t module = segment_add_module(samples->segment, MODULE_UNREAD, "", "");

		stacks->unknown = profile_add_frame(profile, module, 0) + 1;
	}
	return stacks->unknown - 1;
}

uint32_t call_stacks_add(struct call_stacks *stacks, uint32_t caller, uint32_t frame)
{
	struct profile *profile = &stacks->samples->segment->profile;
	const struct stack *outer = profile_stack(profile, caller);
	bool is_cut = caller && (stack_is_truncated(outer) || outer->depth == UNWIND_MAX_FRAMES ||
				 profile->stacks.arena.size > MAX_STACK_BYTES);
	/* Even a cut stack keeps the caller, so that the counts by caller stay exact. */
	uint16_t kept = is_cut ? 1 : outer->depth;

	if (!stacks->room)
		stacks->room = stack_create();
	*stacks->room = (struct stack){ .depth = (uint16_t)(kept + 1),
					.end = is_cut ? STACK_END_DEPTH : STACK_END_COMPLETE };
	memcpy(stacks->room->frames, outer->frames + outer->depth - kept, kept * sizeof(frame));
	stacks->room->frames[kept] = frame;

	uint32_t stack = profile_add_stack(profile, stacks->room);

	map_put(&stacks->by_caller, (uint64_t)caller << 32 | frame, stack);
	return stack;
}
