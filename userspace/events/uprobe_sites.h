// SPDX-License-Identifier: GPL-2.0-only
/* From "PATH:FUNCTION" to the places in that file where a uprobe belongs. */
#pragma once

#include <stdint.h>

#include "base/child.h"
#include "uapi/ringprof.h"

/* There are several if the name has static functions, overloads or clones. */
struct uprobe_sites {
	size_t count;
	uint64_t offsets[RINGPROF_MAX_EVENTS + 1]; /* one more than a recording can have */
};

/* Returns a descriptor for the file, or -1. Only a child without privileges parses the file. */
int uprobe_sites_find(const char *target, struct child *broker, struct uprobe_sites *sites,
		      struct error *error);
