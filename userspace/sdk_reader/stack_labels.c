// SPDX-License-Identifier: GPL-2.0-only
#include "sdk_reader/stack_labels.h"

#include "sdk/ringprof/layout.h"
#include "unwind/memory.h"

enum { MAX_LABELS = 512 };

struct found_label {
	uint64_t address;
	size_t owner; /* which frame it lies in, from the innermost */
	struct ringprof_label label;
};

void labels_deinit(struct labels *labels)
{
	vec_free(&labels->unplaced);
	vec_free(&labels->found);
	vec_free(&labels->native);
}

static void search_piece(struct labels *labels, const struct stack_piece *piece, uint64_t lowest)
{
	for (size_t at = 0; at + sizeof(struct ringprof_label) <= piece->size; at += 8) {
		uint64_t address = piece->address + at, tag;

		memcpy(&tag, piece->bytes + at, sizeof(tag));
		if (tag != (address ^ RINGPROF_LABEL_MAGIC) || address < lowest ||
		    labels->found.count == MAX_LABELS)
			continue;

		struct found_label found = { .address = address };

		memcpy(&found.label, piece->bytes + at, sizeof(found.label));
		vec_push(&labels->found, found);
	}
}

/* Finds the labels in rising order of address, each once although pieces may overlap. */
bool labels_find(struct labels *labels, const struct user_stack *stack)
{
	labels->found.count = 0;
	for (size_t at = 0; at < stack->pieces_size;) {
		const struct stack_piece *piece = (const void *)((const char *)stack->pieces + at);
		size_t count = labels->found.count;

		search_piece(labels, piece, count ? labels->found.items[count - 1].address + 1 : 0);
		at += sizeof(*piece) + piece->size;
	}
	return labels->found.count;
}

/*
 * Frame i lies between its own sp and its caller's, and ends with its return address. A label
 * that holds another return address is left over from a function that longjmp has ended.
 */
static bool find_owner(struct found_label *found, const struct user_stack *stack,
		       const uint64_t *sps, size_t depth)
{
	unsigned int word = stack->is_32bit ? 4 : 8;
	struct stack_memory memory;
	uint64_t caller;

	stack_memory_init(&memory, stack);
	for (size_t i = 0; i + 1 < depth; i++) {
		if (found->address < sps[i] || found->address >= sps[i + 1])
			continue;
		found->owner = i;
		return stack_memory_read(&memory, sps[i + 1] - word, word, &caller) &&
		       caller == found->label.caller;
	}
	return false;
}

/*
 * A function that is called from the same place as one that longjmp ended has the same return
 * address, and its frame may cover that one's label. The cache leads from two frames to the answer.
 */
static bool is_in_own_function(struct labels *labels, struct segment *segment,
			       struct unwind_host *host, const struct address_space *space,
			       const struct ringprof_label *label, uint32_t owner)
{
	enum { SAME = 1, OTHER };
	uint32_t site;

	if (!unwind_find_frame(host, space, label->site, &site))
		return true;

	struct map *cache = segment_cache(segment, &labels->found);
	uint64_t key = (uint64_t)site << 32 | owner;

	if (!map_get(cache, key)) {
		const struct frame *frames = segment->profile.frames.items;
		struct unwind_file *file = address_space_find(space, label->site)->file;
		uint64_t set_in = unwind_find_function(host, file, frames[site].address);
		uint64_t lies_in = unwind_find_function(host, file, frames[owner].address);
		bool differ = frames[site].module != frames[owner].module ||
			      (set_in && lies_in && set_in != lies_in);

		map_put(cache, key, differ ? OTHER : SAME);
	}
	return map_get(cache, key) == SAME;
}

static int compare_innermost_first(const void *left, const void *right)
{
	const struct found_label *a = left, *b = right;

	return a->owner != b->owner ? COMPARE(a->owner, b->owner) :
				      COMPARE(b->label.serial, a->label.serial);
}

/* The segment's cache leads from a label's text and its site's frame to its own frame plus one. */
static uint32_t label_frame(struct labels *labels, struct segment *segment,
			    struct unwind_host *host, const struct address_space *space,
			    const struct ringprof_label *label)
{
	string_id text = profile_add_text(&segment->profile, label->text, sizeof(label->text));
	uint32_t site = UINT32_MAX;
	bool has_site = unwind_find_frame(host, space, label->site, &site);
	uint64_t key = (uint64_t)text << 32 | site;
	uint64_t known = map_get(segment_cache(segment, labels), key);

	if (known)
		return (uint32_t)(known - 1);

	uint32_t frame = segment_add_pseudo_frame(segment, MODULE_LABEL, "[label]", 0, text);

	map_put(segment_cache(segment, labels), key, (uint64_t)frame + 1);
	if (has_site)
		vec_push(&labels->unplaced, (struct label_site){ frame, site });
	return frame;
}

size_t labels_insert(struct labels *labels, struct segment *segment, struct unwind_host *host,
		     const struct address_space *space, const struct user_stack *stack,
		     uint32_t *frames_end, size_t depth)
{
	labels->native.count = 0;
	vec_append(&labels->native, frames_end - depth, depth);

	uint32_t *native = labels->native.items + depth, *frames = frames_end;
	size_t kept = 0, next = 0;

	vec_for_each(found, &labels->found)
		if (depth + kept < UNWIND_MAX_FRAMES && *found->label.text &&
		    find_owner(found, stack, stack->frame_sps, depth) &&
		    is_in_own_function(labels, segment, host, space, &found->label,
				       *(native - 1 - found->owner)))
			labels->found.items[kept++] = *found;
	labels->found.count = kept;
	vec_sort(&labels->found, compare_innermost_first);
	for (size_t i = 0; i < depth; i++) {
		for (; next < kept && labels->found.items[next].owner == i; next++)
			*--frames = label_frame(labels, segment, host, space,
						&labels->found.items[next].label);
		*--frames = *--native;
	}
	return depth + kept;
}

void labels_place(struct labels *labels, struct profile *profile, bool more_names_come)
{
	size_t kept = 0;

	vec_for_each(unplaced, &labels->unplaced) {
		uint32_t functions = profile->frames.items[unplaced->site].location_count;
		struct location name =
			profile->locations
				.items[profile->frames.items[unplaced->label].first_location];

		if (functions)
			profile_name_frame(profile, unplaced->label, functions, &name, 1);
		else if (more_names_come)
			labels->unplaced.items[kept++] = *unplaced;
	}
	labels->unplaced.count = kept;
}
