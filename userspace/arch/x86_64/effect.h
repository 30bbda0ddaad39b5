// SPDX-License-Identifier: GPL-2.0-only
/*
 * What a run of instructions does to the registers and the stack, in terms of what those held
 * before it. Only what can carry a stack pointer or a saved register is followed: moves of whole
 * words, and sums with constants.
 */
#pragma once

#include "arch/x86_64/instruction.h"

enum { VALUE_MAX_LOADS = 2, EFFECT_MAX_STORES = 64 };

/* A base below this is a register. Any other stands for a stack pointer that was computed. */
enum { BASE_COMPUTED = REGISTER_IP, BASE_UNKNOWN = UINT16_MAX };

/* The base plus the first offset; then, `loads` times, the word there plus the next offset. */
struct value {
	uint16_t base, loads;
	int32_t offsets[VALUE_MAX_LOADS + 1];
};

struct effect {
	struct value registers[REGISTER_IP];
	int32_t word_size;
	uint16_t next_base;
	bool has_overflowed; /* a store was not kept, so nothing here can be believed */
	size_t store_count;
	struct store {
		struct value address, value;
	} stores[EFFECT_MAX_STORES];
};

void effect_init(struct effect *effect, unsigned word_size);
/* For any instruction but a call or a return. */
void effect_add(struct effect *effect, const struct instruction *instruction);
/* The registers in the set no longer hold anything known. */
void effect_clobber(struct effect *effect, uint32_t registers);

/* Whether they differ by a constant. If so, `distance` gets `to` less `from`. */
bool value_distance(struct value from, struct value to, int32_t *distance);

/* The rule at the start of instructions that end at a return. */
bool effect_rule_before(const struct effect *effect, struct rule *rule);
/* The rule at the end of instructions that start at a function's entry. */
bool effect_rule_after(const struct effect *effect, struct rule *rule);
