// SPDX-License-Identifier: GPL-2.0-only
#include "binary/address_space.h"

void address_space_insert(struct address_space *space, struct mapping mapping,
			  mapping_counter *count, void *context)
{
	static uint64_t latest_version;
	size_t first = vec_count_up_to(&space->mappings, end, mapping.start), end = first,
	       added = 0;
	const struct mapping *old = space->mappings.items;
	struct mapping replacements[3];

	while (end < space->mappings.count && old[end].start < mapping.end)
		end++;
	if (first < end && old[first].start < mapping.start) {
		replacements[added] = old[first];
		replacements[added++].end = mapping.start;
	}
	replacements[added++] = mapping;
	if (first < end && old[end - 1].end > mapping.end) {
		replacements[added] = old[end - 1];
		replacements[added++].start = mapping.end;
	}

	/* Count up first, so that the count of a file that stays mapped never reaches zero. */
	for (size_t i = 0; i < added; i++)
		count(context, replacements[i].file, 1);
	for (size_t i = first; i < end; i++)
		count(context, old[i].file, -1);

	size_t after = space->mappings.count - end;

	vec_reserve(&space->mappings, added);
	memmove(space->mappings.items + first + added, space->mappings.items + end,
		after * sizeof(mapping));
	memcpy(space->mappings.items + first, replacements, added * sizeof(mapping));
	space->mappings.count = first + added + after;
	space->version = ++latest_version;
}

void address_space_copy(const struct address_space *space, mapping_counter *count, void *context,
			struct address_space *copy)
{
	vec_append(&copy->mappings, space->mappings.items, space->mappings.count);
	copy->version = space->version;
	copy->has_jit = space->has_jit;
	copy->has_labels = space->has_labels;
	vec_for_each(mapping, &copy->mappings)
		count(context, mapping->file, 1);
}

void address_space_clear(struct address_space *space, mapping_counter *count, void *context)
{
	vec_for_each(mapping, &space->mappings)
		count(context, mapping->file, -1);
	vec_free(&space->mappings);
	*space = (struct address_space){ 0 };
}
