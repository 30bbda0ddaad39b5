// SPDX-License-Identifier: GPL-2.0-only
#include "track/functions.h"

enum { BUCKET_SIZE = 1024, MOST_BUCKETS = 64 };

/* In the list of each bucket of addresses that it reaches into. */
struct known_function {
	uint64_t start, size;
	const struct known_function *next;
	uint32_t frame; /* one that is in it */
};

static const struct known_function *find(const struct map *buckets, uint64_t address)
{
	const struct known_function *known = map_get_pointer(buckets, address / BUCKET_SIZE);

	while (known && address - known->start >= known->size)
		known = known->next;
	return known;
}

void functions_add(struct segment *segment, const void *file, uint32_t frame,
		   const struct resolved *resolved)
{
	uint64_t address = segment->profile.frames.items[frame].address;
	uint64_t start = address - resolved->symbol_offset, end = start + resolved->alike_size;
	struct map *buckets = segment_cache(segment, file);

	if (address >= end || find(buckets, address))
		return;
	start = address - MIN(address - start, MOST_BUCKETS / 2 * BUCKET_SIZE);
	end = MIN(end, start + MOST_BUCKETS * BUCKET_SIZE);
	for (uint64_t bucket = start / BUCKET_SIZE; bucket <= (end - 1) / BUCKET_SIZE; bucket++) {
		struct known_function *known = arena_alloc(&segment->arena, sizeof(*known));

		*known = (struct known_function){ start, end - start,
						  map_get_pointer(buckets, bucket), frame };
		map_put_pointer(buckets, bucket, known);
	}
}

bool functions_name(struct segment *segment, const void *file, uint32_t frame)
{
	struct profile *profile = &segment->profile;
	const struct known_function *known =
		find(segment_cache(segment, file), profile->frames.items[frame].address);

	if (known)
		profile_name_frame_like(profile, frame, known->frame);
	return known;
}
