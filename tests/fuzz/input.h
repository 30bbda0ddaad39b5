// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A file that holds the bytes, open at its start. */
static inline int input_file(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", 0);

	if (pwrite(fd, data, size, 0) != (ssize_t)size)
		abort();
	return fd;
}
