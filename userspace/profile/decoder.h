// SPDX-License-Identifier: GPL-2.0-only
/* Turns the records in a segment's unpacked blocks into a profile's tables. Private to profile/. */
#pragma once

#include "profile/format.h"
#include "profile/profile.h"

/* No profile in memory exceeds these, whatever its files claim. */
#define LIMIT_EVENTS UINT64_C(200000000)
#define LIMIT_ENTRIES UINT64_C(50000000)      /* in all other tables together, for each file */
#define LIMIT_TABLE_BYTES (UINT64_C(2) << 30) /* strings, stacks and fields, for each file */

struct decoder {
	struct profile *profile;
	const char *problem; /* why decoding stopped */
	bool over_limit;     /* the problem is a limit rather than damage */
	bool ended;	     /* the segment's last record has been seen */
	uint64_t table_bytes, entries;
	const char *unknown; /* the first thing met that is newer than this reader, as "measure" */
	uint64_t unknown_value;
	bool skipped; /* some of what is unknown could not be kept */

	const uint8_t *next, *end;
	VEC(uint32_t) ids[RECORD_TYPE_COUNT]; /* from the segment's indexes to the profile's */
	string_id architecture;		      /* of the origins that follow */
	uint32_t version;
	struct history *history;
	struct stack *stack;
};

void decoder_init(struct decoder *decoder, struct profile *profile);
void decoder_deinit(struct decoder *decoder);
void decoder_begin_segment(struct decoder *decoder, uint32_t version);
bool decoder_take_block(struct decoder *decoder, const uint8_t *data, size_t size);
