// SPDX-License-Identifier: GPL-2.0-only
/* DWARF expressions, as far as CFI may use them. They are untrusted: every run is bounded. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "unwind/memory.h"

struct operation {
	uint64_t operand; /* for a branch, the index of its target */
	uint32_t opcode;  /* DW_OP_*, with one opcode for all constants and one for all registers */
	uint32_t number;  /* the register of DW_OP_bregx */
};

/* A frame's state. A failed run or step says here what it lacked. */
struct machine {
	uint64_t registers[USER_REGISTER_COUNT];
	uint32_t known; /* a bit for each register */
	unsigned word_size;
	uint64_t cfa;
	struct stack_memory memory;
	uint64_t missing_address;
};

enum outcome { OUTCOME_OK, OUTCOME_INVALID, OUTCOME_NO_REGISTER, OUTCOME_NO_MEMORY };

static inline uint64_t machine_wrap(const struct machine *machine, uint64_t value)
{
	return machine->word_size == 4 ? (uint32_t)value : value;
}

static inline enum outcome machine_register(const struct machine *machine, uint32_t number,
					    uint64_t *value)
{
	if (number >= USER_REGISTER_COUNT)
		return OUTCOME_INVALID;
	*value = machine->registers[number];
	return machine->known >> number & 1 ? OUTCOME_OK : OUTCOME_NO_REGISTER;
}

static inline enum outcome machine_load(struct machine *machine, uint64_t address, unsigned size,
					uint64_t *value)
{
	address = machine_wrap(machine, address);
	if (stack_memory_read(&machine->memory, address, size, value))
		return OUTCOME_OK;
	machine->missing_address = address;
	return OUTCOME_NO_MEMORY;
}

/* Fills `count` operations, which need nothing of libdw's afterwards. */
void expression_compile(const Dwarf_Op *source, size_t count, unsigned word_size,
			struct operation *operations);

enum outcome expression_run(const struct operation *operations, size_t count,
			    struct machine *machine, uint64_t *result);
