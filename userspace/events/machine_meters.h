// SPDX-License-Identifier: GPL-2.0-only
/* Timelines of what the machine is doing, read from /proc and /sys into "counter" events. */
#pragma once

#include "track/processes.h"

struct counters;

/* `root` goes before every path. Call it while privileged: energy meters are for root only. */
struct counters *counters_create(struct tasks *tasks, const char *root);
void counters_destroy(struct counters *counters);

/* Takes a reading if one is due, as the last is sooner. This and the above accept NULL. */
void counters_poll(struct counters *counters, bool is_last);
