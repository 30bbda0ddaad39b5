// SPDX-License-Identifier: GPL-2.0-only
/* Downloads debug files from the servers in DEBUGINFOD_URLS. For one thread only. */
#pragma once

#include "base/error.h"

/* Loads libdebuginfod, unless that is done. Sets variables in the environment. */
bool debuginfod_start(struct error *error);
/*
 * A descriptor for the debug file of a build, or -1, as always before debuginfod_start().
 * Once a request has failed or timed out, no more are made.
 */
int debuginfod_fetch(const char *build_id, const char *path);
