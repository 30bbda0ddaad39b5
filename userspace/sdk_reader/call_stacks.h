// SPDX-License-Identifier: GPL-2.0-only
/* The stacks of traced calls, each made from its caller's and one function more. */
#pragma once

#include "track/user_frames.h"

/* The frame of the function that starts at this address. False if that lies outside any file. */
bool call_stacks_find_frame(struct user_frames *frames, const struct tracked_process *process,
			    uint64_t address, uint32_t *frame);
/* What call_stacks_extend() needs. It lasts as long as the open segment. */
struct map *call_stacks_cache(struct segment *segment);
/* `caller` is 0 for an outermost call. */
uint32_t call_stacks_extend(struct profile *profile, struct map *cache, uint32_t caller,
			    uint32_t frame);
