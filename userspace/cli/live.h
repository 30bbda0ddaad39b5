// SPDX-License-Identifier: GPL-2.0-only
/* The last few seconds of a recording that runs in a child process. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/child.h"
#include "profile/profile.h"

struct live {
	uint64_t window; /* nanoseconds; set it before live_start() */
	atomic_bool ended;

	/* Private. */
	struct child recorder;
	FILE *stream;
	int messages; /* the recorder's standard error */
	pthread_t reader;
	uint64_t excerpt_end;
	_Atomic(struct profile *) latest;
};

/* `arguments` are those of a ringprof that records to standard output. Only it keeps privileges. */
bool live_start(struct live *live, char *const *arguments, struct error *error);
/* Returns the recorder's exit status, and passes on its messages if it failed. */
int live_stop(struct live *live);

/* A newer profile than last time, to release with live_release(); or NULL. */
struct profile *live_take(struct live *live);
void live_release(struct profile *profile);
