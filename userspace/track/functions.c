// SPDX-License-Identifier: GPL-2.0-only
#include "track/functions.h"

enum { BUCKET_SIZE = 1024, MOST_BUCKETS = 64 };

/* In the list of each bucket of addresses that it reaches into. */
struct known_function {
	uint64_t start, size;
	const struct known_function *next;
	struct frame model; /* one that is in it, as it was named then */
};

static inline const struct known_function *find(const struct map *buckets, uint64_t address)
{
	const struct known_function *known = map_get_pointer(buckets, address / BUCKET_SIZE);

	while (known && address - known->start >= known->size)
		known = known->next;
	return known;
}

void functions_add(struct segment *segment, const void *file, uint32_t frame, uint32_t size)
{
	const struct frame *model = &segment->profile.frames.items[frame];
	uint64_t address = model->address, start = address - model->symbol_offset,
		 end = start + size;
	struct map *buckets = segment_cache(segment, file);

	if (address >= end || find(buckets, address))
		return;
	start = address - MIN(address - start, MOST_BUCKETS / 2 * BUCKET_SIZE);
	end = MIN(end, start + MOST_BUCKETS * BUCKET_SIZE);
	for (uint64_t bucket = start / BUCKET_SIZE; bucket <= (end - 1) / BUCKET_SIZE; bucket++) {
		struct known_function *known = arena_alloc(&segment->arena, sizeof(*known));

		*known = (struct known_function){ start, end - start,
						  map_get_pointer(buckets, bucket), *model };
		map_put_pointer(buckets, bucket, known);
	}
}

const struct frame *functions_find(struct segment *segment, const void *file, uint64_t address)
{
	const struct known_function *known = find(segment_cache(segment, file), address);

	return known ? &known->model : NULL;
}

bool functions_name(struct segment *segment, const void *file, uint32_t frame)
{
	struct frame *named = &segment->profile.frames.items[frame];
	const struct frame *model = functions_find(segment, file, named->address);

	if (!model)
		return false;
	named->symbol_offset = model->symbol_offset + (uint32_t)(named->address - model->address);
	named->first_location = model->first_location;
	named->location_count = model->location_count;
	if (named->location_count || named->symbol_offset)
		vec_push(&segment->profile.named_frames, frame);
	return true;
}
