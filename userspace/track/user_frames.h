// SPDX-License-Identifier: GPL-2.0-only
/* What the unwinder needs from the recording: files to read, and a frame for each new address. */
#pragma once

#include "track/processes.h"

struct user_frames {
	struct unwind_host host; /* first, so that its address is that of the whole */
	struct processes *processes;
	const struct ringprof_record *record; /* whose stack is being unwound */
};

void user_frames_init(struct user_frames *frames, struct processes *processes);
/* The host with which to unwind one stack of that record's process. */
struct unwind_host *user_frames_host(struct user_frames *frames,
				     const struct ringprof_record *record);
