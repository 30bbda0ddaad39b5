// SPDX-License-Identifier: GPL-2.0-only
/*
 * The functions that have been named in the open segment. Where there are no lines, a new address
 * in one of them is named on the spot, and most new addresses are.
 */
#pragma once

#include "track/segment.h"

/* In each, `file` is whatever stands for the frame's file, as the owner of a segment_cache(). */

/* After the frame has got the names that hold for `size` bytes from its function's start. */
void functions_add(struct segment *segment, const void *file, uint32_t frame, uint32_t size);
/* A frame of the function that has the address, or NULL. */
const struct frame *functions_find(struct segment *segment, const void *file, uint64_t address);
/* Returns whether the frame has got a name. */
bool functions_name(struct segment *segment, const void *file, uint32_t frame);
