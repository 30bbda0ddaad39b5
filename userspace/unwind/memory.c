// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/memory.h"

static void move_window(struct stack_memory *memory, const struct stack_piece *piece)
{
	memory->cursor = (const uint8_t *)piece;
	memory->window = (struct stack_window){
		.start = piece->address,
		.reach = piece->size ? piece->size - sizeof(uint64_t) + 1 : 0,
		.bytes = piece->bytes,
	};
}

void stack_memory_init(struct stack_memory *memory, const struct user_stack *stack)
{
	*memory = (struct stack_memory){ 0 };
	if (!stack->pieces_size)
		return;
	memory->first = stack->pieces;
	memory->end = memory->first + stack->pieces_size;
	move_window(memory, stack->pieces);
}

static bool search(struct stack_memory *memory, const uint8_t *from, const uint8_t *to,
		   uint64_t address, unsigned size)
{
	while (from != to) {
		const struct stack_piece *piece = (const void *)from;

		if (piece->size >= size && address - piece->address <= piece->size - size) {
			move_window(memory, piece);
			return true;
		}
		from = piece->bytes + piece->size;
	}
	return false;
}

bool stack_memory_seek(struct stack_memory *memory, uint64_t address, unsigned size)
{
	return search(memory, memory->cursor, memory->end, address, size) ||
	       search(memory, memory->first, memory->cursor, address, size);
}
