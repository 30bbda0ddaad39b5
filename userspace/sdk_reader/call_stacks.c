// SPDX-License-Identifier: GPL-2.0-only
#include "sdk_reader/call_stacks.h"

/* Deep recursion by ever new paths makes stacks far faster than segments can end. */
enum { MAX_STACK_BYTES = 128 << 20 };

/* Its cache leads from a stack and a frame to the longer stack, and from this key to a frame. */
static const char cache_owner;
#define UNKNOWN_FRAME_KEY UINT64_MAX

struct map *call_stacks_cache(struct segment *segment)
{
	return segment_cache(segment, &cache_owner);
}

bool call_stacks_find_frame(struct user_frames *frames, const struct tracked_process *process,
			    uint64_t address, uint32_t *frame)
{
	struct segment *segment = frames->processes->segment;
	struct map *cache = call_stacks_cache(segment);

	if (unwind_find_frame(user_frames_host(frames, &process->identity), &process->space,
			      address, frame))
		return true;
	if (!map_get(cache, UNKNOWN_FRAME_KEY))
		map_put(cache, UNKNOWN_FRAME_KEY,
			1 + profile_add_frame(&segment->profile,
					      segment_add_module(segment, MODULE_UNREAD, "", ""),
					      0));
	*frame = (uint32_t)map_get(cache, UNKNOWN_FRAME_KEY) - 1;
	return false;
}

static uint32_t add_stack(struct profile *profile, uint32_t caller, uint32_t frame)
{
	const struct stack *outer = profile_stack(profile, caller);
	bool is_cut = caller && (stack_is_truncated(outer) || outer->depth == UNWIND_MAX_FRAMES ||
				 profile->stacks.arena.size > MAX_STACK_BYTES);
	/* Even a cut stack keeps the caller, so that the counts by caller stay exact. */
	uint16_t kept = is_cut ? 1 : outer->depth;
	struct stack *stack = alloc_resize(NULL, 1, sizeof(*stack) + (kept + 1) * sizeof(frame));

	*stack = (struct stack){ .depth = (uint16_t)(kept + 1),
				 .end = is_cut ? STACK_END_DEPTH : STACK_END_COMPLETE };
	memcpy(stack->frames, outer->frames + outer->depth - kept, kept * sizeof(frame));
	stack->frames[kept] = frame;

	uint32_t id = profile_add_stack(profile, stack);

	free(stack);
	return id;
}

uint32_t call_stacks_extend(struct profile *profile, struct map *cache, uint32_t caller,
			    uint32_t frame)
{
	uint64_t key = (uint64_t)caller << 32 | frame;
	uint32_t stack = (uint32_t)map_get(cache, key);

	if (!stack) {
		stack = add_stack(profile, caller, frame);
		map_put(cache, key, stack);
	}
	return stack;
}
