// SPDX-License-Identifier: GPL-2.0-only
/*
 * Copies a user stack from the current address space.
 *
 * Context: any, with the copy's memory open. The stack and frame pointers are whatever the program
 * chose to put in its registers.
 */
#include "stack.h"

#define FARTHEST_TOP	SZ_8M
#define LINK_SIZE	16UL
/* Enough for the start-up code above the last frame pointer, which keeps none. */
#define TAIL_SIZE	SZ_1K
/* A realigned frame keeps its caller's stack pointer just below its link. */
#define LEAD_SIZE	64UL
/* Around the first link on another stack. The code that has left it may have made no link. */
#define OTHER_BELOW	SZ_1K
#define OTHER_ABOVE	SZ_4K

/* The nearest candidate that could be the top of the stack at `sp`, or 0. */
unsigned long ringprof_stack_top(unsigned long sp, const unsigned long *candidates,
				 unsigned int count)
{
	unsigned long top = 0;

	while (count--) {
		unsigned long candidate = candidates[count];

		if (candidate >= sp && candidate - sp <= FARTHEST_TOP && (!top || candidate < top))
			top = candidate;
	}
	return top;
}

/* Appends up to the first absent page, and returns how much. Both arguments are multiples of 8. */
static unsigned long copy_piece(struct ringprof_copy *copy, unsigned long address, unsigned long size)
{
	bool extends = copy->last && copy->last->address + copy->last->size == address;
	void *bytes = extends ? copy->next : copy->next + sizeof(*copy->last);

	size = ringprof_memory_read(&copy->memory, bytes, address, size);
	if (!size)
		return 0;
	if (!extends) {
		copy->last = copy->next;
		*copy->last = (struct ringprof_piece){ .address = address };
	}
	copy->last->size += size;
	copy->next = bytes + size;
	return size;
}

/* Copies what is resident of a range, and returns how far the room let it come. */
static unsigned long copy_range(struct ringprof_copy *copy, unsigned long address,
				unsigned long end)
{
	while (address < end && !copy->out_of_room) {
		unsigned long room = copy->limit - copy->next;
		unsigned long size = min(end - address, room - min(room, sizeof(*copy->last)));
		unsigned long done = copy_piece(copy, address, size);

		address += done;
		/* A hole stays a hole: zeros in its place would pass for the end of the stack. */
		if (done < size)
			address += min(end - address, PAGE_SIZE - offset_in_page(address));
		else
			copy->out_of_room = address < end;
	}
	return address;
}

/* Copies from the red zone up to `top`, if that is known, and returns where the copy ends. */
unsigned long ringprof_stack_copy(struct ringprof_copy *copy, unsigned long sp, unsigned long top,
				  u32 most)
{
	unsigned long start, end;

	if (sp < RINGPROF_RED_ZONE || sp >= TASK_SIZE_MAX)
		return 0;
	start = round_down(sp - RINGPROF_RED_ZONE, 8);
	end = start + round_down(most, 8);
	return copy_range(copy, start, top ? min(end, round_up(top, 8)) : end);
}

/* For 64-bit code. Returns the first link that the last piece does not hold, or 0 if none follows. */
unsigned long ringprof_stack_skip_links(const struct ringprof_copy *copy, unsigned long fp)
{
	const struct ringprof_piece *piece = copy->last;
	unsigned long lowest = 0;

	while (piece && fp - piece->address < piece->size) {
		if (fp < lowest || !IS_ALIGNED(fp, 8))
			return 0;
		lowest = fp + 8;
		fp = ((const u64 *)(piece + 1))[(fp - piece->address) / 8];
	}
	return fp;
}

/* Most code keeps data in the frame pointer. A link is followed by an address in code. */
static bool is_link(struct ringprof_copy *copy, unsigned long fp)
{
	unsigned long address;

	return fp > OTHER_BELOW && fp < TASK_SIZE_MAX && IS_ALIGNED(fp, 8) &&
	       ringprof_memory_read(&copy->memory, &address, fp + 8, 8) == 8 &&
	       ringprof_memory_is_code(&copy->memory, ringprof_arch_return_address(address));
}

/*
 * Follows frame pointers for as long as they rise or lead to another stack, and keeps the links that
 * the copy lacks. Returns whether it stopped only because it had followed `most`.
 */
bool ringprof_stack_walk(struct ringprof_copy *copy, unsigned long sp, unsigned long fp,
			 const struct ringprof_user *user, bool is_32bit, u32 most)
{
	unsigned long top = user->top ?: TASK_SIZE_MAX, word = is_32bit ? 4 : 8;
	unsigned long lowest = sp, last = 0, copied = user->copy_end;
	unsigned int links;

	for (links = 0; links < most && !copy->out_of_room; links++) {
		unsigned long next = 0, link = round_down(fp, 8), from = link;
		bool is_astray = fp < lowest || fp >= top;

		if (copy->other_stacks && (is_astray || (fp > copied && fp - lowest > OTHER_ABOVE)) &&
		    is_link(copy, fp)) {
			copy->other_stacks--;
			top = is_astray ? TASK_SIZE_MAX : top;
			copied = copy_range(copy, fp - OTHER_BELOW, min(fp + OTHER_ABOVE, round_up(top, 8)));
			lowest = fp;
		}
		if (fp < lowest || fp >= min(top, TASK_SIZE_MAX) || !IS_ALIGNED(fp, word) ||
		    ringprof_memory_read(&copy->memory, &next, fp, word) < word)
			break;
		if (next <= fp || next >= top)
			from -= min(link, LEAD_SIZE);
		if (link + LINK_SIZE > copied)
			copied = copy_range(copy, max(from, copied), link + LINK_SIZE);
		last = link;
		lowest = fp + 2 * word;
		fp = next;
	}
	if (last && copied < top && copied < last + TAIL_SIZE)
		copy_range(copy, copied, min(last + TAIL_SIZE, round_up(top, 8)));
	return links == most;
}
