// SPDX-License-Identifier: GPL-2.0-only
/* Timelines of what the machine is doing, read from /proc and /sys into "counter" events. */
#pragma once

#include "track/processes.h"

struct machine_meters;

/* `root` goes before every path. Call it while privileged: energy meters are for root only. */
struct machine_meters *machine_meters_create(struct processes *processes, const char *root);
void machine_meters_destroy(struct machine_meters *machine);

/* Takes a reading if one is due, as the last is sooner. This and the above accept NULL. */
void machine_meters_poll(struct machine_meters *machine, bool is_last);
