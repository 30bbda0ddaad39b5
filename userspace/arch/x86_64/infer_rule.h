// SPDX-License-Identifier: GPL-2.0-only
/* What instructions tell about the stack, where CFI does not. Nothing here looks at a stack. */
#pragma once

#include "unwind/rule.h"

/* Bytes of a program at link-time addresses. No pattern matches beyond their ends. */
struct excerpt {
	const uint8_t *bytes;
	uint64_t start;
	size_t size;
	unsigned word_size;
};

bool x86_follows_call(const struct excerpt *code, uint64_t address);
bool x86_follows_syscall(const struct excerpt *code, uint64_t address);

/* Whether the rule is for a function of the exception runtime that can jump to a handler. */
bool x86_rule_can_throw(const struct rule *rule);
/* In such a function: whether it has chosen its handler, and will not return. */
bool x86_is_throwing(const struct excerpt *code, uint64_t address);

/* Whether `address` is reached from `entry` without a jump. */
bool x86_runs_straight(const struct excerpt *code, uint64_t entry, uint64_t address);
/* In the helpers that gcc's crtbegin.o adds to every file. */
bool x86_is_crt_helper(const struct excerpt *code, uint64_t address);

/* Each of these gives the rule at `address`, or returns false. */

/* At the start of the code to which signal handlers return. */
bool x86_infer_signal(const struct excerpt *code, uint64_t address, struct rule *rule);
/* On a return, or in the two instructions by which 32-bit code learns its address. */
bool x86_infer_trivial(const struct excerpt *code, uint64_t address, struct rule *rule);
/* Around the system call in clone(), where the C library's CFI has a gap. */
bool x86_infer_clone(const struct excerpt *code, uint64_t address, struct rule *rule);
bool x86_infer_plt(const struct excerpt *code, uint64_t section, uint64_t address,
		   struct rule *rule);
/*
 * By following the code to a return. A call might never return, and an indirect jump might stay in
 * the function, so either ends the attempt. In code that `is_known` to do neither, they do not.
 */
bool x86_infer_from_return(const struct excerpt *code, uint64_t address, bool is_known,
			   struct rule *rule);
/*
 * The same, but it tries every branch, and goes past calls if it must. The rule may count from fp.
 */
bool x86_infer_from_any_return(const struct excerpt *code, uint64_t address, struct rule *rule);
/*
 * By following the code straight on from a function's entry. It knows of no saved register but fp.
 */
bool x86_infer_from_entry(const struct excerpt *code, uint64_t entry, uint64_t address,
			  struct rule *rule);
/* From the prologue of the function at `function`, if that sets up a frame pointer. */
bool x86_infer_from_prologue(const struct excerpt *prologue, uint64_t function,
			     const struct excerpt *code, uint64_t address, struct rule *rule);
