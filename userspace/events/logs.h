// SPDX-License-Identifier: GPL-2.0-only
/* Turns new lines of the kernel's log and of the journal into "marker" events. */
#pragma once

#include "track/segment.h"

struct logs;

/* Call it while privileged. It fails if there is no log that can be read. */
struct logs *logs_create(struct segment *segment, struct error *error);
/* These accept NULL. */
void logs_destroy(struct logs *logs);
void logs_poll(struct logs *logs, bool is_last);
