// SPDX-License-Identifier: GPL-2.0-only
/*
 * The one way to open anything by path. While recording, the privileged side does the opening;
 * elsewhere opener_direct does, which also takes relative paths in our own root. One thread at a
 * time may use an opener.
 */
#pragma once

#include <stdint.h>

struct opener {
	/*
	 * Opens a regular file to read, resolving the absolute path inside the root of process
	 * `pid`, or inside ours if that is 0. Returns the descriptor or a negative errno value.
	 */
	int (*open)(struct opener *opener, uint32_t pid, const char *path);
};

extern struct opener opener_direct;
