// SPDX-License-Identifier: GPL-2.0-only
/*
 * Before Go 1.21, the functions that leave a goroutine's stack have no frames, and keep the old
 * stack pointer where no copy reaches. But the frame pointer is still that of the goroutine's
 * innermost frame. Its return address is the word below it that follows a call to such a function,
 * in a function whose frame has just that size. Dead frames leave such words too, so the function
 * must be the one that its own caller has called, or else the only one that fits.
 */
#include "unwind/go_switch.h"

#include "unwind/finder.h"
#include "unwind/site_cache.h"

enum { WORD = sizeof(uint64_t), LARGEST_FRAME = 1024 };

/* The call that returns to an address, if that lies in Go code of the mapping. */
static bool call_before(const struct mapping *mapping, uint64_t address, struct go_call *call)
{
	return address - mapping->start < mapping->end - mapping->start &&
	       rule_finder_go_call(mapping->file->finder, address - mapping->bias, call);
}

static bool call_at(struct walk *walk, const struct mapping *mapping, uint64_t slot,
		    struct go_call *call)
{
	uint64_t word;

	return stack_memory_read(&walk->state.memory, slot, WORD, &word) &&
	       call_before(mapping, word, call);
}

/* Returns 0 if there is none, or no telling which. */
static uint64_t find_slot(struct walk *walk, const struct mapping *mapping, uint64_t link)
{
	struct go_call outer = { 0 }, call;
	uint64_t found = 0;
	int count = 0;

	call_at(walk, mapping, link + WORD, &outer);
	for (uint64_t slot = link - WORD; link - slot <= LARGEST_FRAME; slot -= WORD) {
		uint64_t sp = slot + WORD;

		if (!call_at(walk, mapping, slot, &call) || !call.leaves_stack)
			continue;
		/* A function asks for more stack before it makes its frame. */
		if (!call.frame_size && !call_at(walk, mapping, (sp += WORD) - WORD, &call))
			continue;
		if (sp + call.frame_size != link + WORD ||
		    (outer.callee && outer.callee != call.function))
			continue;
		if (outer.callee)
			return slot;
		found = slot;
		count++;
	}
	return count == 1 ? found : 0;
}

bool go_step_to_goroutine(struct walk *walk, const struct mapping *mapping)
{
	uint64_t *registers = walk->state.registers, link = registers[REGISTER_FP];
	struct left_stack left = walk->host->left_stack;
	struct go_call call;

	if (!site_cache_open(walk->host, mapping->file) || !walk_count_switch(walk))
		return walk_stop(walk, STACK_END_OTHER_STACK);
	/* Only morestack() notes the true place, which holds once it has made its call. */
	if (left.sp && !walk->has_left_goroutine && walk->switches == 1 && walk_depth(walk) > 1 &&
	    call_before(mapping, left.ip, &call) && call.leaves_stack && !call.frame_size) {
		registers[REGISTER_IP] = left.ip;
		registers[REGISTER_SP] = left.sp;
		walk->state.known = FRAME_REGISTERS & ~REGISTER_BIT(REGISTER_FP);
	} else {
		bool has_link =
			walk->state.known & REGISTER_BIT(REGISTER_FP) && link > LARGEST_FRAME;
		uint64_t slot = has_link ? find_slot(walk, mapping, link) : 0;

		/* A goroutine that was preempted overwrites that word as soon as it runs again. */
		if (!slot && walk->has_left_goroutine)
			return walk_stop(walk, STACK_END_COMPLETE);
		if (!slot || !walk_load(walk, slot, &registers[REGISTER_IP]))
			return walk_stop(walk, STACK_END_OTHER_STACK);
		registers[REGISTER_SP] = slot + WORD;
		walk->state.known = FRAME_REGISTERS;
	}
	walk->interrupted = walk->by_frame_pointer = false;
	return true;
}
