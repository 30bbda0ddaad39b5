// SPDX-License-Identifier: GPL-2.0-only
/*
 * The memory of a runtime's live process. Pages are kept for one round, so what is read is never
 * older than the samples that are being unwound.
 */
#pragma once

#include "runtimes/runtime.h"

/* Whether reads fail for now, as this round or that user's have taken too long. */
bool memory_is_rationed(const struct runtime *runtime);

/* Reads up to the first page that cannot be read. Returns how many bytes. */
size_t memory_read_some(struct runtime *runtime, uint64_t address, void *bytes, size_t size);
/* The same for several ranges at once, within the limits of BROKER_READ, and without the cache. */
size_t memory_read_ranges(struct runtime *runtime, const struct memory_range *ranges, size_t count,
			  void *bytes);

static inline bool memory_read(struct runtime *runtime, uint64_t address, void *bytes, size_t size)
{
	return memory_read_some(runtime, address, bytes, size) == size;
}

/* An unsigned number of up to 8 bytes, or 0 if it cannot be read. */
uint64_t memory_number(struct runtime *runtime, uint64_t address, size_t size);
/* A string that ends in a zero byte, cut to fit. It is empty if it cannot be read. */
void memory_string(struct runtime *runtime, uint64_t address, char *text, size_t size);
