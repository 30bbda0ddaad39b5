// SPDX-License-Identifier: GPL-2.0-only
/* Reaches the memory that a program's SDK shares, through /proc, where no module hands it over. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Whether that is how /proc and perf events name such a file. */
bool sdk_memfd_has_path(const char *path);

/*
 * A read-write descriptor for a file that cannot shrink, or a negative errno value. It takes root,
 * unless the process is of our own user and has the file open still.
 */
int sdk_memfd_open(uint32_t pid, uint64_t start, uint64_t end, uint64_t inode);
