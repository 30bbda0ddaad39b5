// SPDX-License-Identifier: GPL-2.0-only
/* The library that traces a command's calls. */
#pragma once

#include "base/error.h"

/* What LD_PRELOAD must be for the command; free() it. */
char *preload_find(struct error *error);
