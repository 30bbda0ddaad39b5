// SPDX-License-Identifier: GPL-2.0-only
/* Version 2 cgroups, by path and by id. Both need the privilege that the reader gives up. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

/* Takes a directory under the cgroup2 mount, or a path as in /proc/PID/cgroup. -1 on failure. */
int cgroup_open(const char *path, struct error *error);
/* How much more memory this process may use before a memory.max is reached, or UINT64_MAX. */
uint64_t cgroup_memory_room(void);
/* The path as in /proc/PID/cgroup. Process `pid` is asked if the id cannot be looked up. */
bool cgroup_find_path(uint64_t id, uint32_t pid, char *path, size_t size);
