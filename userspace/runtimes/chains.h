// SPDX-License-Identifier: GPL-2.0-only
/*
 * An interpreter's frames, which the module copies from beside the stack by a recipe: see "CHAINS"
 * in uapi/ringprof.h. This names them, and puts them in place of the C frames that were running
 * them.
 */
#pragma once

#include "symbols/resolver.h"
#include "track/mapped_files.h"

/* What a key stands for. A text that could not be read is empty. */
struct definition {
	uint64_t digest; /* of the rest */
	uint64_t words[RINGPROF_RECIPE_WORDS];
	struct defined_text {
		const uint8_t *bytes;
		uint32_t size, unit;
	} texts[RINGPROF_RECIPE_TEXTS];
};

/* What a node may have in place of a frame. */
enum { CHAIN_HIDDEN = UINT32_MAX - 1, CHAIN_INVALID };

/* A node that may be the outermost of those that one evaluation loop runs. */
struct chain_entry {
	uint64_t address, caller; /* its own, and the next node's or 0 */
	uint64_t on_stack;	  /* an address in that loop's C frame; 0 if it is no such node */
	size_t frames;		  /* how many there are up to it, with its own */
};

struct interpreter {
	const void *layout;		/* for the two functions */
	uint64_t loop_start, loop_size; /* its evaluation loop, at link time */
	uint16_t entry_tag;		/* the lowest that an entry has */

	/* A frame from runtime_frame(), CHAIN_HIDDEN or CHAIN_INVALID. */
	uint32_t (*name)(const void *layout, struct segment *segment,
			 const struct definition *definition, int32_t position);
	/* Sets `on_stack` in the entries, which come innermost first. */
	void (*place)(const void *layout, const struct ringprof_chain *chain,
		      const struct user_stack *stack, struct chain_entry *entries, size_t count);
};

/* Starts zeroed, but for the segment. */
struct chains {
	struct segment *segment;
	VEC(struct known_interpreter) interpreters; /* by the id of their recipe */
	struct definitions {
		uint64_t period; /* a time >> RINGPROF_KEY_SHIFT */
		struct map by_key;
		struct arena arena;
	} definitions[2];
	struct named_node *named; /* a direct-mapped cache */
	uint64_t named_in;	  /* the segment that it is for */
	VEC(uint32_t) frames;	  /* of one chain; filled from the end, as a stack is */
	size_t depth;
	VEC(struct chain_entry) entries;
	VEC(uint32_t) native; /* the C frames and their sps, as unwind() left them */
	VEC(uint64_t) native_sps;
};

void chains_deinit(struct chains *chains);

/*
 * Gives the module a recipe for the file, whose identity it fills in. 0, or a negative errno value.
 */
int chains_add_recipe(struct chains *chains, const struct mapped_file *file,
		      const struct elf_file *elf, struct ringprof_recipe *recipe,
		      struct interpreter interpreter);

void chains_take_definitions(struct chains *chains, const struct ringprof_sample *sample);
/* Does that too, and rewrites what unwind() gave, with the frames' sps. Returns the new depth. */
size_t chains_merge(struct chains *chains, const struct ringprof_sample *sample,
		    const struct user_stack *stack, uint32_t *frames_end, size_t depth,
		    enum stack_end *end);

/* From a RINGPROF_RECIPE_STACK, whose interpreter is all zeros. */
struct left_stack chains_left_stack(const struct chains *chains,
				    const struct ringprof_chain *chain);
