// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86_64/infer_rule.h"

#include <ucontext.h>

#include "arch/x86_64/instruction.h"

enum {
	MAX_FOLLOWED = 256, /* instructions */
	MAX_PROLOGUE = 8,
	PLT_ENTRY_SIZE = 16,
};

bool x86_follows_call(const struct excerpt *code, uint64_t address)
{
	struct instruction call;

	/* Any four bytes after this one make a direct call, and most calls are such. */
	return (byte_at(code, address - 5) == 0xe8 && byte_at(code, address - 1) >= 0) ||
	       decode_call_before(code, address, &call);
}

uint64_t x86_callee_before(const struct excerpt *code, uint64_t address)
{
	struct instruction call;

	return decode_call_before(code, address, &call) ? branch_target(&call) : 0;
}

bool x86_follows_syscall(const struct excerpt *code, uint64_t address)
{
	return HAS_BYTES(code, address - 2, "\x0f\x05") || HAS_BYTES(code, address - 2, "\xcd\x80");
}

/* `order` lists the registers of the kernel's struct sigcontext, which is `offset` above sp. */
static bool signal_rule(const uint8_t *order, size_t count, size_t offset, size_t word_size,
			struct rule *rule)
{
	rule_init(rule, RULE_STEP);
	rule->flags = RULE_SIGNAL;
	rule->cfa = (struct place){ .kind = PLACE_REGISTER,
				    .base = REGISTER_SP,
				    .offset = (int32_t)offset };
	for (size_t slot = 0; slot < count; slot++)
		if (order[slot] != REGISTER_NONE)
			rule_save_at(rule, order[slot], (int32_t)(slot * word_size));
	return true;
}

/* A signal trampoline loads the number of sigreturn or rt_sigreturn, and makes the system call. */
bool x86_infer_signal(const struct excerpt *code, uint64_t address, struct rule *rule)
{
	/* 32-bit frames start with the signal's number, or three arguments and a siginfo_t. */
	enum { EDI_OFFSET = 4 + 16, RT_EDI_OFFSET = 12 + 128 + 20 + 16 };
	/* clang-format off */
	static const uint8_t order[] = {
		8, 9, 10, 11, 12, 13, 14, 15, REGISTER_DI, REGISTER_SI, REGISTER_FP, REGISTER_BX,
		REGISTER_DX, REGISTER_AX, REGISTER_CX, REGISTER_SP, REGISTER_IP,
	};
	static const uint8_t order32[] = {
		REGISTER_DI, REGISTER_SI, REGISTER_FP, REGISTER_SP, REGISTER_BX, REGISTER_DX,
		REGISTER_CX, REGISTER_AX, REGISTER_NONE, REGISTER_NONE, REGISTER_IP,
	};
	/* clang-format on */

	if (code->word_size == 8)
		return (HAS_BYTES(code, address, "\x48\xc7\xc0\x0f\0\0\0\x0f\x05") ||
			HAS_BYTES(code, address, "\xb8\x0f\0\0\0\x0f\x05")) &&
		       signal_rule(order, sizeof(order), offsetof(ucontext_t, uc_mcontext), 8,
				   rule);
	if (HAS_BYTES(code, address, "\x58\xb8\x77\0\0\0\xcd\x80"))
		return signal_rule(order32, sizeof(order32), EDI_OFFSET, 4, rule);
	return HAS_BYTES(code, address, "\xb8\xad\0\0\0\xcd\x80") &&
	       signal_rule(order32, sizeof(order32), RT_EDI_OFFSET, 4, rule);
}

/* Such a function saves the two registers that carry an exception, but no other scratch one. */
bool x86_rule_can_throw(const struct rule *rule)
{
	return rule_find(rule, REGISTER_AX) && rule_find(rule, REGISTER_DX) &&
	       !rule_find(rule, REGISTER_CX);
}

/* Once it has chosen, only calls and short jumps come before it loads the handler's sp. */
bool x86_is_throwing(const struct excerpt *code, uint64_t address)
{
	struct instruction instruction;

	for (int i = 0; i < MAX_FOLLOWED && decode(code, address, &instruction); i++) {
		ZydisBranchType branch = instruction.info.meta.branch_type;

		if (is_move(&instruction, REGISTER_SP, REGISTER_CX))
			return true;
		if (branch != ZYDIS_BRANCH_TYPE_NONE && branch != ZYDIS_BRANCH_TYPE_SHORT &&
		    instruction.info.mnemonic != ZYDIS_MNEMONIC_CALL)
			break;
		address = instruction.next;
	}
	return false;
}

bool x86_runs_straight(const struct excerpt *code, uint64_t entry, uint64_t address)
{
	struct instruction instruction;

	for (; entry <= address && decode(code, entry, &instruction); entry = instruction.next) {
		if (address < instruction.next)
			return true;
		if (never_falls_through(&instruction))
			break;
	}
	return false;
}

/*
 * Code nearby loads the address, and from there it runs straight to an exit, and not to a return.
 */
bool x86_is_planted(const struct excerpt *code, uint64_t address)
{
	enum { LEA = 0x8d, MAX_BEFORE_CALL = 8 };
	struct instruction instruction;
	bool is_loaded = false;

	for (uint64_t at = code->start; at - code->start < code->size && !is_loaded; at++)
		is_loaded = byte_at(code, at + 1) == LEA && decode(code, at, &instruction) &&
			    loaded_label(&instruction) == address;
	for (int i = 0; is_loaded && i < MAX_BEFORE_CALL && decode(code, address, &instruction);
	     i++) {
		if (instruction.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
		    never_falls_through(&instruction) ||
		    instruction.info.mnemonic == ZYDIS_MNEMONIC_SYSCALL)
			return instruction.info.meta.category != ZYDIS_CATEGORY_COND_BR &&
			       instruction.info.mnemonic != ZYDIS_MNEMONIC_RET;
		address = instruction.next;
	}
	return false;
}

/* A stripped file has no symbols for them, but they lie around __do_global_dtors_aux(). */
bool x86_is_crt_helper(const struct excerpt *code, uint64_t address)
{
	enum { BEFORE = 0x70, AFTER = 0x50, ALIGNMENT = 16 };

	for (uint64_t at = (address & -(uint64_t)ALIGNMENT) - AFTER + ALIGNMENT;
	     (int64_t)(at - address) <= BEFORE; at += ALIGNMENT) {
		uint64_t test = HAS_BYTES(code, at, "\xf3\x0f\x1e\xfa") ? at + 4 : at;

		/* cmpb $0, flag(%rip); jne; push %rbp */
		if (HAS_BYTES(code, test, "\x80\x3d") && HAS_BYTES(code, test + 6, "\0\x75") &&
		    byte_at(code, test + 9) == 0x55)
			return true;
	}
	return false;
}

bool x86_infer_trivial(const struct excerpt *code, uint64_t address, struct rule *rule)
{
	bool is_pc_thunk = code->word_size == 4 && byte_at(code, address) == 0x8b &&
			   HAS_BYTES(code, address + 2, "\x24\xc3");

	if (!is_pc_thunk && byte_at(code, address) != 0xc3 && !HAS_BYTES(code, address, "\xf3\xc3"))
		return false;
	rule_init_frameless(rule, 0, code->word_size);
	return true;
}

static bool loads_clone_number(const struct excerpt *code, uint64_t address)
{
	if (HAS_BYTES(code, address, "\xb8\xb3\x01\0\0")) /* clone3 */
		return true;
	return code->word_size == 4 ? HAS_BYTES(code, address, "\xb8\x78\0\0\0") :
				      HAS_BYTES(code, address, "\xb8\x38\0\0\0");
}

bool x86_infer_clone(const struct excerpt *code, uint64_t address, struct rule *rule)
{
	enum { MAX_DISTANCE = 24, MOVE_SIZE = 5 };

	for (uint64_t distance = MOVE_SIZE; distance <= MAX_DISTANCE; distance++) {
		if (!loads_clone_number(code, address - distance))
			continue;
		if (!x86_infer_from_return(code, address, false, rule))
			return false;
		rule->kind = RULE_CLONE;
		return true;
	}
	return false;
}

/* Counts the pushes so far. The first entry is reached from another, which has pushed its index. */
bool x86_infer_plt(const struct excerpt *code, uint64_t section, uint64_t address,
		   struct rule *rule)
{
	uint64_t at = address - (address - section) % PLT_ENTRY_SIZE;
	struct instruction instruction;
	int32_t words = 0;

	if (at == section && decode(code, at, &instruction) &&
	    instruction.info.mnemonic == ZYDIS_MNEMONIC_PUSH &&
	    instruction.operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY)
		words++;
	for (; at < address && decode(code, at, &instruction); at = instruction.next)
		words += instruction.info.mnemonic == ZYDIS_MNEMONIC_PUSH;
	if (at != address)
		return false;
	rule_init_frameless(rule, words * (int32_t)code->word_size, code->word_size);
	return true;
}

/* Finds where "push fp" and "mov sp, fp" end. Compilers put other instructions around them. */
static bool find_prologue(const struct excerpt *code, uint64_t address, uint64_t *pushed,
			  uint64_t *linked)
{
	struct instruction instruction;

	*pushed = 0;
	for (int i = 0; i < MAX_PROLOGUE && decode(code, address, &instruction); i++) {
		address = instruction.next;
		if (!*pushed && instruction.info.mnemonic == ZYDIS_MNEMONIC_PUSH &&
		    operand_register(&instruction.operands[0]) == REGISTER_FP) {
			*pushed = address;
		} else if (*pushed && is_move(&instruction, REGISTER_FP, REGISTER_SP)) {
			*linked = address;
			return true;
		} else if (code->word_size == 4 && !*pushed &&
			   instruction.info.mnemonic == ZYDIS_MNEMONIC_CALL) {
			continue; /* 32-bit code calls a thunk to learn its own address */
		} else if (instruction.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
			   written_registers(&instruction) & FRAME_REGISTERS) {
			break;
		}
	}
	return false;
}

/* Whether the frame is popped already, which shows when the code ahead returns without doing so. */
static bool has_left_frame(const struct excerpt *code, uint64_t address, struct rule *rule)
{
	int before = byte_at(code, address - 1);
	struct instruction instruction;

	if (x86_infer_from_return(code, address, false, rule))
		return rule->cfa.offset == (int32_t)code->word_size;
	/* pop %rbp or leave, then a tail call */
	rule_init_frameless(rule, 0, code->word_size);
	return (before == 0x5d || before == 0xc9) && decode(code, address, &instruction) &&
	       instruction.info.mnemonic == ZYDIS_MNEMONIC_JMP;
}

bool x86_infer_from_prologue(const struct excerpt *prologue, uint64_t function,
			     const struct excerpt *code, uint64_t address, struct rule *rule)
{
	uint64_t pushed, linked;

	if (!find_prologue(prologue, function, &pushed, &linked))
		return false;
	if (address < linked)
		rule_init_frameless(rule, address < pushed ? 0 : (int32_t)code->word_size,
				    code->word_size);
	else if (!has_left_frame(code, address, rule))
		rule_init(rule, RULE_FRAME_POINTER);
	return true;
}
