// SPDX-License-Identifier: GPL-2.0-only
/*
 * The functions that have been named in the open segment. Where there are no lines, a new address
 * in one of them is named on the spot, and most new addresses are.
 */
#pragma once

#include "symbols/resolver.h"
#include "track/segment.h"

/* In both, `file` is whatever stands for the frame's file, as the owner of a segment_cache(). */

/* After the frame has got those names. */
void functions_add(struct segment *segment, const void *file, uint32_t frame,
		   const struct resolved *resolved);
/* Returns whether the frame has got a name. */
bool functions_name(struct segment *segment, const void *file, uint32_t frame);
