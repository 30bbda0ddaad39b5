// SPDX-License-Identifier: GPL-2.0-only
/*
 * Takes the input for a chain of Debian's Python, and for the stack beside it. Its first node is
 * given a definition of the right shape, so that the texts reach the decoders.
 */
#include <fcntl.h>

#include "input.h"
#include "runtime.h"

enum { STACK = 0x100, NATIVE_FRAMES = 8, LARGEST = 4096 };

static uint8_t *add_definition(uint8_t *to, const uint8_t *data, size_t size)
{
	uint32_t text_size = (uint32_t)(size / RINGPROF_RECIPE_TEXTS / 8 * 8);
	struct ringprof_definition definition = { 1, { data[0], data[0], data[0] } };

	to = mempcpy(to, &definition, sizeof(definition));
	for (size_t i = 0; i < RINGPROF_RECIPE_TEXTS; i++) {
		to = mempcpy(to, &(struct ringprof_text){ text_size, data[i] % 6 }, 8);
		to = mempcpy(to, data + i * text_size, text_size);
	}
	return to;
}

/* The input serves as further nodes, as texts, and as further definitions. */
static void make_chain(struct ringprof_chain *chain, const uint8_t *data, size_t size)
{
	struct ringprof_node first = { STACK + data[1], 1, 180 + data[2], data[3] % 4 };
	size_t others = size / sizeof(first);
	uint8_t *next = mempcpy(chain + 1, &first, sizeof(first));

	next = mempcpy(next, data, others * sizeof(first));
	next = mempcpy(add_definition(next, data, size), data, size);
	*chain = (struct ringprof_chain){ (uint32_t)(next - (uint8_t *)chain), (uint32_t)others + 1,
					  0, data[5] % 5, STACK + data[6] };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static uint64_t record[4 * LARGEST / 8], pieces[2 * LARGEST / 8], sps[UNWIND_MAX_FRAMES];
	static uint32_t frames[UNWIND_MAX_FRAMES];
	static struct runtimes runtimes;
	static struct elf_file *python;
	struct ringprof_sample *sample = (void *)record;
	struct mapped_file file = { .runtime = &(struct runtime_file){ 0 } };
	struct processes processes;
	struct segment segment;

	size = MIN(size, LARGEST) / 8 * 8;
	if (!size)
		return 0;
	if (!python)
		python = elf_file_adopt(open("/usr/bin/python3", O_RDONLY));
	begin_recording(&segment, &processes, &runtimes);
	if (!cpython_runtime.examine(&runtimes, &file, python))
		abort();

	struct user_stack stack = { .pieces = pieces, .pieces_size = 16 + size, .frame_sps = sps };
	enum stack_end end = data[4] % 2 ? STACK_END_COMPLETE : STACK_END_NO_CFI;

	sample->record.flags = RINGPROF_SAMPLE_USER_STACK | RINGPROF_SAMPLE_CHAIN;
	make_chain((void *)(sample + 1), data, size);
	memcpy(mempcpy(pieces, &(struct stack_piece){ STACK, (uint32_t)size, 0 }, 16), data, size);
	for (size_t i = 0; i < NATIVE_FRAMES; i++) {
		sps[i] = STACK + 32 * i;
		frames[UNWIND_MAX_FRAMES - 1 - i] = segment_add_pseudo_frame(
			&segment, i % 2 ? MODULE_JIT : MODULE_ELF, "x", i, 0);
	}
	check_frames(&segment, frames + UNWIND_MAX_FRAMES,
		     chains_merge(&runtimes.chains, sample, &stack, frames + UNWIND_MAX_FRAMES,
				  NATIVE_FRAMES, &end));
	runtimes_deinit(&runtimes);
	segment_deinit(&segment);
	return 0;
}
