// SPDX-License-Identifier: GPL-2.0-only
/* Reads from the pieces of a stack that were copied. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "unwind/unwind.h"

/* One piece: an 8-byte word can be read at `start + n` for every n below `reach`. */
struct stack_window {
	uint64_t start, reach;
	const uint8_t *bytes;
};

struct stack_memory {
	const uint8_t *first, *end;
	const uint8_t *cursor; /* the piece last read; the next read is mostly there or above */
	struct stack_window window;
};

void stack_memory_init(struct stack_memory *memory, const struct user_stack *stack);

/* Moves the window to a piece that holds `size` bytes at `address`, if there is one. */
bool stack_memory_seek(struct stack_memory *memory, uint64_t address, unsigned size);

static inline uint64_t stack_window_word(const struct stack_window *window, uint64_t address)
{
	return load_word(window->bytes + (address - window->start));
}

/* `size` is 1 to 8 bytes. */
static inline bool stack_memory_read(struct stack_memory *memory, uint64_t address, unsigned size,
				     uint64_t *value)
{
	if (address - memory->window.start >= memory->window.reach &&
	    !stack_memory_seek(memory, address, size))
		return false;
	if (size == sizeof(*value)) {
		*value = stack_window_word(&memory->window, address);
	} else {
		*value = 0;
		memcpy(value, memory->window.bytes + (address - memory->window.start), size);
	}
	return true;
}
