// SPDX-License-Identifier: GPL-2.0-only
/* The privileged side of a helper channel. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/clock.h"

/* Serves requests until the socket closes, and returns an exit status. */
int broker_worker_main(int socket);

/* Whether using a file on such a filesystem may wait for a server for ever. */
bool filesystem_is_remote(uint64_t magic);

bool file_is_elf(int fd);

/* Whether the file has the size and modification time of a map record. */
bool file_is_unchanged(int fd, uint64_t size, uint64_t mtime);

static inline uint64_t file_mtime(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * NS_PER_S + (uint64_t)status->st_mtim.tv_nsec;
}

/* A descriptor for a copy of those bytes, or a negative errno value. */
int file_from_memory(const void *data, size_t size);
