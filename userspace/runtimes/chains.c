// SPDX-License-Identifier: GPL-2.0-only
#include "runtimes/chains.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "source/validate.h"

enum { NAMED_BITS = 13, MAX_SHARED_FRAMES = 1 << 16, MAX_DEFINED_BYTES = 32 << 20 };

struct known_interpreter {
	struct interpreter interpreter;
	char build_id[2 * BUILD_ID_MAX_BYTES + 1];
};

struct named_node {
	uint64_t key; /* the node's, with its position */
	uint32_t frame;
};

static void clear_definitions(struct definitions *definitions)
{
	map_deinit(&definitions->by_key);
	arena_deinit(&definitions->arena);
}

void chains_deinit(struct chains *chains)
{
	for (size_t i = 0; i < ARRAY_SIZE(chains->definitions); i++)
		clear_definitions(&chains->definitions[i]);
	vec_free(&chains->interpreters);
	vec_free(&chains->frames);
	vec_free(&chains->entries);
	vec_free(&chains->native);
	vec_free(&chains->native_sps);
	free(chains->named);
}

int chains_add_recipe(struct chains *chains, const struct mapped_file *file,
		      const struct elf_file *elf, struct ringprof_recipe *recipe,
		      struct interpreter interpreter)
{
	struct sample_source *source = chains->segment->source;

	recipe->inode = file->map.inode;
	recipe->size = file->map.size;
	recipe->mtime = file->map.mtime;
	recipe->device = file->map.device;
	recipe->generation = file->map.generation;

	int result = source->takes_recipes ? source->control(source, RINGPROF_IOC_RECIPE, recipe) :
					     -ENODEV;

	if (result)
		return result;
	vec_extend(&chains->interpreters, recipe->id + 1);
	chains->interpreters.items[recipe->id].interpreter = interpreter;
	memcpy(chains->interpreters.items[recipe->id].build_id, elf->build_id,
	       sizeof(elf->build_id));
	return 0;
}

/* Keys last for one period. The last period's are kept too, for samples that were postponed. */
static struct definitions *definitions_for(struct chains *chains,
					   const struct ringprof_sample *sample)
{
	uint64_t period = sample->record.time >> RINGPROF_KEY_SHIFT;
	struct definitions *definitions = &chains->definitions[period % 2];

	if (period > definitions->period) {
		clear_definitions(definitions);
		definitions->period = period;
	}
	return definitions;
}

/* Returns where the next one starts, or NULL if this does not fit. */
static const uint8_t *define(struct definitions *definitions, const uint8_t *next,
			     const uint8_t *end)
{
	const struct ringprof_definition *given = (const void *)next;
	struct definition definition;
	const uint8_t *start = next + offsetof(struct ringprof_definition, words);

	if (end - next < (ptrdiff_t)sizeof(*given))
		return NULL;
	next += sizeof(*given);

	bool is_wanted = definitions->arena.size <= MAX_DEFINED_BYTES &&
			 !map_get(&definitions->by_key, given->key);

	for (size_t i = 0; i < RINGPROF_RECIPE_TEXTS; i++) {
		const struct ringprof_text *text = (const void *)next;

		if (next == end || text->size > (size_t)(end - next) - sizeof(*text))
			return NULL;
		definition.texts[i] = (struct defined_text){
			is_wanted ? arena_copy(&definitions->arena, text + 1, text->size) : NULL,
			text->size, text->unit
		};
		next += sizeof(*text) + roundup(text->size, 8);
	}
	memcpy(definition.words, given->words, sizeof(definition.words));
	definition.digest = is_wanted ? hash_bytes(start, (size_t)(next - start)) : 0;
	if (is_wanted)
		map_put_pointer(&definitions->by_key, given->key,
				arena_copy(&definitions->arena, &definition, sizeof(definition)));
	return next;
}

static const struct ringprof_node *nodes_of(const struct ringprof_chain *chain)
{
	return (const struct ringprof_node *)(chain + 1);
}

struct left_stack chains_left_stack(const struct chains *chains, const struct ringprof_chain *chain)
{
	if (!chain->nr_nodes || chain->recipe >= chains->interpreters.count ||
	    chains->interpreters.items[chain->recipe].interpreter.name)
		return (struct left_stack){ 0 };
	return (struct left_stack){ nodes_of(chain)->address, nodes_of(chain)->key };
}

void chains_take_definitions(struct chains *chains, const struct ringprof_sample *sample)
{
	const struct ringprof_chain *chain = sample_chain(sample);
	const uint8_t *next = (const void *)(nodes_of(chain) + chain->nr_nodes);
	const uint8_t *end = (const uint8_t *)chain + chain->size;

	while (next && next != end)
		next = define(definitions_for(chains, sample), next, end);
}

static __attribute__((noinline)) uint32_t name_node(struct chains *chains,
						    const struct interpreter *interpreter,
						    const struct ringprof_sample *sample,
						    const struct ringprof_node *node)
{
	const struct definitions *definitions = definitions_for(chains, sample);
	const struct definition *definition = map_get_pointer(&definitions->by_key, node->key);

	if (node->key == RINGPROF_KEY_NONE)
		return CHAIN_HIDDEN;
	if (!definition && definitions->arena.size > MAX_DEFINED_BYTES)
		segment_warn(
			chains->segment,
			"interpreters ran too many different functions at once, so some stacks "
			"end early: record fewer processes");
	if (!definition)
		return CHAIN_INVALID;

	/* Each process has keys of its own for the same functions, and new ones in each period. */
	struct map *frames = segment_cache(chains->segment, interpreter->layout);
	uint64_t key = definition->digest + hash_word((uint32_t)node->position);
	uint64_t frame = map_get(frames, key);

	if (!frame) {
		if (frames->count >= MAX_SHARED_FRAMES)
			map_deinit(frames);
		frame = UINT64_C(1) + interpreter->name(interpreter->layout, chains->segment,
							definition, node->position);
		map_put(frames, key, frame);
	}
	return (uint32_t)(frame - 1);
}

/* How many nodes there are before the first that the chain has twice. */
static size_t count_distinct(const struct ringprof_chain *chain)
{
	struct map seen = { 0 };
	size_t count = 0;

	while (count < chain->nr_nodes &&
	       map_number(&seen, nodes_of(chain)[count].address) == count)
		count++;
	map_deinit(&seen);
	return count;
}

static __attribute__((noinline)) void add_entry(struct chains *chains,
						const struct ringprof_chain *chain,
						const struct ringprof_node *node,
						const uint32_t *frame)
{
	bool has_caller = node + 1 < nodes_of(chain) + chain->nr_nodes;

	vec_push(&chains->entries,
		 (struct chain_entry){
			 node->address, has_caller ? node[1].address : 0, 0,
			 (size_t)(chains->frames.items + chains->frames.count - frame) });
}

/* Fills in the frames and entries, up to the first node that has no name. Returns that node. */
static __attribute__((noinline)) const struct ringprof_node *
name_nodes(struct chains *chains, const struct interpreter *interpreter,
	   const struct ringprof_sample *sample, size_t count)
{
	const struct ringprof_node *node = nodes_of(sample_chain(sample)), *end = node + count;
	const uint32_t entry_tag = interpreter->entry_tag;
	struct named_node *cache = chains->named;

	chains->entries.count = 0;
	vec_extend(&chains->frames, count + 1);

	uint32_t *frame = chains->frames.items + chains->frames.count;

	for (; node < end; node++) {
		/* A key that stands for an object is odd, and stays so. */
		uint64_t key = node->key + (uint64_t)node->position * UINT64_C(0x9e3779b97f4a7c16);
		struct named_node *named = &cache[key >> (64 - NAMED_BITS)];

		if (__builtin_expect(named->key == key && key % 2, 1)) {
			*--frame = named->frame;
		} else {
			uint32_t found = name_node(chains, interpreter, sample, node);

			if (found == CHAIN_INVALID)
				break;
			if (found != CHAIN_HIDDEN)
				*named = (struct named_node){ key, *--frame = found };
		}
		if (__builtin_expect(node->tag >= entry_tag, 0))
			add_entry(chains, sample_chain(sample), node, frame);
	}
	chains->depth = (size_t)(chains->frames.items + chains->frames.count - frame);
	return node;
}

/* Leaves the frames that can be believed in chains->frames. Returns why there are no more. */
static enum stack_end read_chain(struct chains *chains, const struct interpreter *interpreter,
				 const struct ringprof_sample *sample,
				 const struct user_stack *stack)
{
	const struct ringprof_chain *chain = sample_chain(sample);

	if (chains->named_in != chains->segment->number) {
		free(chains->named);
		chains->named = alloc_zeroed(1 << NAMED_BITS, sizeof(*chains->named));
		chains->named_in = chains->segment->number;
	}

	const struct ringprof_node *unnamed = name_nodes(
		chains, interpreter, sample,
		chain->end == RINGPROF_CHAIN_WHOLE ? chain->nr_nodes : count_distinct(chain));
	struct chain_entry *entries = chains->entries.items;
	size_t count = chains->entries.count;

	interpreter->place(interpreter->layout, chain, stack, entries, count);
	if (unnamed < nodes_of(chain) + chain->nr_nodes && unnamed->key != RINGPROF_KEY_MISSING)
		return STACK_END_RUNTIME_CHANGED;
	switch (chain->end) {
	case RINGPROF_CHAIN_WHOLE:
		/* The last node must be the first of some loop's. */
		return !chain->nr_nodes || (count && entries[count - 1].on_stack &&
					    !entries[count - 1].caller) ?
			       STACK_END_COMPLETE :
			       STACK_END_RUNTIME_CHANGED;
	case RINGPROF_CHAIN_TOO_LONG:
		return chain->nr_nodes == RINGPROF_MAX_NODES ? STACK_END_DEPTH :
							       STACK_END_STACK_SIZE;
	case RINGPROF_CHAIN_NO_ROOM:
		return STACK_END_RING_FULL;
	default:
		return STACK_END_RUNTIME_UNREADABLE;
	}
}

/* Stacks are filled from the end, and their sps from the start. Counts begin at the innermost. */
struct merge {
	const struct profile *profile;
	const struct known_interpreter *known;
	const uint32_t *chain_end, *native_end;
	const uint64_t *native_sps;
	size_t chain_taken, native_taken;
	uint32_t *frames_end;
	uint64_t *sps;
	size_t depth;
	bool is_too_deep;
};

/* Returns how many of the frames before `end` had room. */
static inline size_t add_frames(struct merge *merge, const uint32_t *end, size_t count)
{
	merge->is_too_deep |= count > UNWIND_MAX_FRAMES - merge->depth;
	count = MIN(count, UNWIND_MAX_FRAMES - merge->depth);
	merge->depth += count;
	memcpy(merge->frames_end - merge->depth, end - count, count * sizeof(*end));
	return count;
}

static inline void add_native_frames(struct merge *merge, size_t until)
{
	size_t count = add_frames(merge, merge->native_end - merge->native_taken,
				  until - merge->native_taken);

	memcpy(merge->sps + merge->depth - count, merge->native_sps + merge->native_taken,
	       count * sizeof(*merge->sps));
	merge->native_taken = until;
}

static inline void add_chain_frames(struct merge *merge, size_t until, uint64_t sp)
{
	size_t count = add_frames(merge, merge->chain_end - merge->chain_taken,
				  until - merge->chain_taken);

	for (uint64_t *end = merge->sps + merge->depth, *next = end - count; next < end; next++)
		*next = sp;
	merge->chain_taken = until;
}

static const struct module *module_of(const struct merge *merge, uint32_t frame)
{
	return &merge->profile->modules.items[merge->profile->frames.items[frame].module];
}

static bool is_in_loop(const struct merge *merge, uint32_t frame)
{
	const struct interpreter *interpreter = &merge->known->interpreter;

	return merge->profile->frames.items[frame].address - interpreter->loop_start <
		       interpreter->loop_size &&
	       !strcmp(profile_string(merge->profile, module_of(merge, frame)->build_id),
		       merge->known->build_id);
}

/*
 * Writes the C frames, each evaluation loop's replaced by the frames that it was running. If the
 * chain was cut, the stack ends at the first loop that has none, and this returns false. Otherwise
 * such a loop is just starting or ending if it is innermost, and else runs the frames of another
 * list, such as a second interpreter's.
 */
static inline bool interleave(struct merge *merge, const struct chains *chains, size_t depth,
			      bool is_whole)
{
	const struct chain_entry *entries = chains->entries.items;
	size_t next = 0, count = chains->entries.count;
	const uint64_t *sps = merge->native_sps;
	bool follows_loop = false;

	for (size_t i = 0; i < depth; i++) {
		while (next < count && entries[next].on_stack < sps[0])
			next++;

		uint64_t on_stack = next < count ? entries[next].on_stack : UINT64_MAX;

		while (is_whole && !follows_loop && i && i + 1 < depth && sps[i + 1] <= on_stack)
			i++;

		uint32_t frame = *(merge->native_end - 1 - i);
		bool has_entry = on_stack >= sps[i] && i + 1 < depth && on_stack < sps[i + 1];
		bool is_loop = has_entry || ((!i || !is_whole) && is_in_loop(merge, frame));

		/* Generated code that calls the loop only names the same frame for perf. */
		if (is_loop || (follows_loop && module_of(merge, frame)->kind == MODULE_JIT)) {
			add_native_frames(merge, i);
			merge->native_taken++;
		}
		if (has_entry)
			add_chain_frames(merge, entries[next++].frames, sps[i]);
		else if (is_loop && !is_whole && next == count)
			return false;
		follows_loop = is_loop;
	}
	add_native_frames(merge, depth);
	return true;
}

size_t chains_merge(struct chains *chains, const struct ringprof_sample *sample,
		    const struct user_stack *stack, uint32_t *frames_end, size_t depth,
		    enum stack_end *end)
{
	const struct ringprof_chain *chain = sample_chain(sample);

	/* A chain without a head could not even be begun, which leaves the C frames true. */
	if (!chain->head || chain->recipe >= chains->interpreters.count ||
	    !chains->interpreters.items[chain->recipe].interpreter.name)
		return depth;
	chains_take_definitions(chains, sample);
	vec_extend(&chains->native, depth + 1);
	vec_extend(&chains->native_sps, depth + 1);

	const struct known_interpreter *known = &chains->interpreters.items[chain->recipe];
	enum stack_end chain_end = read_chain(chains, &known->interpreter, sample, stack);
	struct merge merge = {
		.profile = &chains->segment->profile,
		.known = known,
		.chain_end = chains->frames.items + chains->frames.count,
		.native_end = mempcpy(chains->native.items, frames_end - depth,
				      depth * sizeof(*frames_end)),
		.native_sps = memcpy(chains->native_sps.items, stack->frame_sps,
				     depth * sizeof(uint64_t)),
		.frames_end = frames_end,
		.sps = stack->frame_sps,
	};

	if (!interleave(&merge, chains, depth, chain_end == STACK_END_COMPLETE)) {
		*end = chain_end;
	} else if (*end == STACK_END_COMPLETE && merge.chain_taken < chains->depth) {
		/* Those that are left belong to no C frame, so they are some other stack's. */
		*end = STACK_END_RUNTIME_CHANGED;
		merge.chain_taken = chains->depth;
	}
	/* Past the end of the C frames, the interpreter's are still true callers. */
	if (merge.chain_taken < chains->depth)
		add_chain_frames(&merge, chains->depth, UINT64_MAX);
	if (merge.is_too_deep)
		*end = STACK_END_DEPTH;
	return merge.depth;
}
