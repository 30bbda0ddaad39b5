// SPDX-License-Identifier: GPL-2.0-only
/* Where a recording goes. Times are nanoseconds, and 0 turns each off. */
#pragma once

#include <stdint.h>

struct store_settings {
	const char *output;    /* "-" for standard output */
	uint64_t last;	       /* keep this much in memory, and write it on request */
	uint64_t stall;	       /* a heartbeat or a system call this slow is such a request */
	uint64_t rotate;       /* start a new file this often */
	uint32_t keep;	       /* delete all but this many of those files */
	const char *on_rotate; /* a shell command to give each to, or NULL */
};
