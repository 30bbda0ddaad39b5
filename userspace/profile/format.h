// SPDX-License-Identifier: GPL-2.0-only
/* The constants of the .rprof file, which doc/file-format.md explains. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"

#define SEGMENT_MAGIC "\x89RPROF\r\n"
#define BLOCK_MAGIC "RPBK"

enum {
	FORMAT_VERSION = 2,
	FORMAT_MAX_BLOCK = 4 * 1024 * 1024, /* bytes, packed or unpacked */
	FORMAT_MAX_WINDOW_LOG = 21,
	/* A file may unpack to this much, plus so many times its size. */
	FORMAT_FREE_EXPANSION = 32 * 1024 * 1024,
	FORMAT_MAX_EXPANSION = 1000,
};

/* Both headers are little-endian, and end with the CRC-32 of their other fields. */
struct segment_header {
	char magic[8];
	uint32_t version;
	uint32_t checksum;
};

struct block_header {
	char magic[4];
	uint32_t sequence; /* from 0 in each segment */
	uint32_t packed_size, unpacked_size;
	uint32_t data_checksum;
	uint32_t checksum;
};

enum record_type {
	RECORD_STRINGS = 1,
	RECORD_ORIGINS,
	RECORD_MODULES,
	RECORD_FRAMES,
	RECORD_NAMES,
	RECORD_STACKS,
	RECORD_PROCESSES,
	RECORD_THREADS,
	RECORD_KINDS,
	RECORD_FIELDS,
	RECORD_EVENTS,
	RECORD_WARNINGS,
	RECORD_TALLIES,
	RECORD_INTERVALS,
	RECORD_END,
	RECORD_ARCHITECTURE,
	RECORD_TYPE_COUNT
};

/* A stack starts with its end in this many bits, and its context above them. */
enum { STACK_END_BITS = 5 };

/* An event starts with flags that say which of these differ from the previous event's. */
enum event_change {
	EVENT_NEW_WEIGHT = 1,
	EVENT_NEW_THREAD = 2,
	EVENT_NEW_FIELDS = 4,
	EVENT_NEW_KIND = 8,
	EVENT_NEW_CPU = 16,
	EVENT_KNOWN_CHANGES = 31,
};

/* A name starts with these flags, and its count of locations above them. */
enum { NAME_LIKE_NEIGHBOUR = 1, NAME_HAS_LINES = 2, NAME_FLAG_BITS = 2 };

/* What the writer and the reader both remember of a segment, so that it need not be stored again.
 */
struct history {
	uint64_t highest_string, highest_frame; /* of those in names, and in stacks */
	uint64_t addresses[256];		/* of the last frame, by its module */
	/* The function that was named last in each KiB of addresses. */
	struct neighbour {
		uint32_t start, function;
	} neighbours[16384];
};

static inline uint64_t *history_address(struct history *history, uint64_t module)
{
	return &history->addresses[module % ARRAY_SIZE(history->addresses)];
}

static inline struct neighbour *history_neighbour(struct history *history, uint64_t address)
{
	return &history->neighbours[address / 1024 % ARRAY_SIZE(history->neighbours)];
}

/* An entry that is used for the first time mostly comes just after the highest so far. */
static inline uint64_t reference_encode(uint64_t *highest, uint64_t index)
{
	uint64_t stored = index > *highest ? 2 * (index - *highest) - 1 : 2 * index;

	*highest = index > *highest ? index : *highest;
	return stored;
}

static inline uint64_t reference_decode(uint64_t *highest, uint64_t stored)
{
	return stored % 2 ? *highest += stored / 2 + 1 : stored / 2;
}

/* Differences are stored with the sign in the lowest bit, so that small ones are short. */
static inline uint64_t zigzag_encode(uint64_t difference)
{
	return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t zigzag_decode(uint64_t stored)
{
	return stored >> 1 ^ (0 - (stored & 1));
}
