// SPDX-License-Identifier: GPL-2.0-only
/* Reads the tables that a recording is sure to need, before they would cost the workload time. */
#pragma once

#include "collect/samples.h"

/*
 * Call once the running processes are known, before sampling and naming start. It reads only files
 * whose code this process itself runs, so it may come before privileges are dropped.
 */
void warm_up(struct samples *samples);
