// SPDX-License-Identifier: GPL-2.0-only
/* The constants of the .rprof file, which doc/file-format.md explains. */
#pragma once

#include <stdint.h>

#include "base/alloc.h"
#include "profile/profile.h"

#define SEGMENT_MAGIC "\x89RPROF\r\n"
#define BLOCK_MAGIC "RPBK"

enum {
	FORMAT_VERSION = 3,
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

/* A frame in a stack is one of these, or else a reference plus CALLEE_CODES. */
enum { CALLEE_BEFORE_CALLER, CALLEE_LATEST, CALLEE_EARLIER, CALLEE_CODES };

/* An event starts with flags. The first five say what differs from the previous event. */
enum event_change {
	EVENT_NEW_WEIGHT = 1,
	EVENT_NEW_THREAD = 2,
	EVENT_NEW_FIELDS = 4,
	EVENT_NEW_KIND = 8,
	EVENT_NEW_CPU = 16,
	EVENT_AFTER_WEIGHT = 32, /* its time counts from the previous event's time plus weight */
	EVENT_NEXT_STACK = 64,	 /* its stack is the one after the highest so far */
	EVENT_FLAGS_OF_VERSION_2 = 31,
	EVENT_FLAGS = 127,
};

/* A name starts with these flags, and its count of locations above them. */
enum { NAME_LIKE_NEIGHBOUR = 1, NAME_HAS_LINES = 2, NAME_FLAG_BITS = 2 };

/* What the writer and the reader both remember of a segment, and so need not store again. */
struct history {
	struct event last_event; /* with the segment's indexes */
	uint64_t last_named_frame;
	uint64_t highest_string, highest_frame; /* of those in names, and in stacks */
	uint32_t highest_stack;			/* of those in events */
	uint64_t module, stack_flags;		/* of the last frame, and the last stack */
	uint64_t addresses[256];		/* of the last frame, by its module */
	/* The function that was named last in each KiB of addresses. */
	struct neighbour {
		uint32_t start, function;
	} neighbours[16384];
	/* The last two frames that followed each frame in a stack. */
	struct callees {
		uint32_t latest, earlier;
	} callees[32768];
};

static inline uint64_t *history_address(struct history *history, uint64_t module)
{
	return &history->addresses[module % ARRAY_SIZE(history->addresses)];
}

static inline struct neighbour *history_neighbour(struct history *history, uint64_t address)
{
	return &history->neighbours[address / 1024 % ARRAY_SIZE(history->neighbours)];
}

/* The outermost frame has this in place of a caller. */
#define NO_CALLER UINT32_MAX

static inline struct callees *history_callees(struct history *history, uint32_t caller)
{
	return &history->callees[caller % ARRAY_SIZE(history->callees)];
}

static inline void callees_add(struct callees *callees, uint32_t frame)
{
	if (frame != callees->latest)
		*callees = (struct callees){ frame, callees->latest };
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
