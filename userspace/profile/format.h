// SPDX-License-Identifier: GPL-2.0-only
/* The constants of the .rprof file, which doc/file-format.md explains. */
#pragma once

#include <stdint.h>

#define SEGMENT_MAGIC "\x89RPROF\r\n"
#define BLOCK_MAGIC "RPBK"

enum {
	FORMAT_VERSION = 1,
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

/* Differences are stored with the sign in the lowest bit, so that small ones are short. */
static inline uint64_t zigzag_encode(uint64_t difference)
{
	return difference << 1 ^ (0 - (difference >> 63));
}

static inline uint64_t zigzag_decode(uint64_t stored)
{
	return stored >> 1 ^ (0 - (stored & 1));
}
