// SPDX-License-Identifier: GPL-2.0-only
/* Small questions about open files. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* Whether using a file on a filesystem with this magic number may wait for a server for ever. */
bool filesystem_is_remote(uint64_t magic);

/* Whether the file starts with these four bytes. */
bool file_has_magic(int fd, const char magic[4]);
/* Nanoseconds since 1970. */
uint64_t file_mtime(const struct stat *status);
bool file_is_unchanged(int fd, uint64_t size, uint64_t mtime);

/* A descriptor for a copy of those bytes, or a negative errno value. */
int file_from_memory(const void *data, size_t size);
