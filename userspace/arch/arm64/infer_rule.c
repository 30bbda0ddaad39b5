// SPDX-License-Identifier: GPL-2.0-only
/* The rules that a few instructions give by their mere pattern. */
#include "arch/arm64/instruction.h"

#define MOV_X8(number) (UINT32_C(0xd2800008) | (number) << 5)

bool arch_follows_call(const struct excerpt *code, uint64_t address)
{
	return is_call(instruction_at(code, address - INSTRUCTION_SIZE));
}

uint64_t arch_callee_before(const struct excerpt *code, uint64_t address)
{
	uint32_t call = instruction_at(code, address - INSTRUCTION_SIZE);

	return is_direct_call(call) ? branch_target(call, address - INSTRUCTION_SIZE) : 0;
}

bool arch_follows_syscall(const struct excerpt *code, uint64_t address)
{
	return instruction_at(code, address - INSTRUCTION_SIZE) == INSTRUCTION_SVC;
}

/* The lazy binder says only after its landing pad, or the NOP in its place, what the PLT has
 * pushed. */
uint64_t arch_skip_landing(const struct excerpt *code, uint64_t address)
{
	uint32_t instruction = instruction_at(code, address);

	return address + (instruction == INSTRUCTION_BTI_C || instruction == INSTRUCTION_NOP ?
				  INSTRUCTION_SIZE :
				  0);
}

/* Such a function saves the four registers that carry an exception, but no other scratch one. */
bool arch_rule_can_throw(const struct rule *rule)
{
	return rule_find(rule, 0) && rule_find(rule, 3) && !rule_find(rule, 4);
}

/* It ends by telling the debugger, and then adds to sp the distance to the handler's frame. */
bool arch_is_throwing(const struct excerpt *code, uint64_t address)
{
	for (int left = 64; left--; address += INSTRUCTION_SIZE) {
		uint32_t instruction = instruction_at(code, address);

		if ((instruction & 0xffe0ffff) == 0x8b2063ff) /* add sp, sp, xN */
			return true;
		if (is_direct_jump(instruction))
			address = branch_target(instruction, address) - INSTRUCTION_SIZE;
		else if (never_falls_through(instruction) ||
			 (branch_target(instruction, address) && !is_call(instruction)))
			break;
	}
	return false;
}

bool arch_runs_straight(const struct excerpt *code, uint64_t entry, uint64_t address)
{
	enum { LONGEST_ENTRY = 256 };

	if (address - entry > LONGEST_ENTRY)
		return false;
	for (; entry + INSTRUCTION_SIZE <= address; entry += INSTRUCTION_SIZE)
		if (never_falls_through(instruction_at(code, entry)))
			return false;
	return true;
}

/* Boost's and other libraries' fibers start under an address that an ADR nearby has taken. */
bool arch_is_planted(const struct excerpt *code, uint64_t address)
{
	enum { REACH = 64 };

	for (uint64_t at = address - REACH; at != address; at += INSTRUCTION_SIZE) {
		uint32_t instruction = instruction_at(code, at);

		if ((instruction & 0xff000000) == 0x10000000 &&
		    at + (uint64_t)signed_field_of(instruction, 5, 19) * 4 == address)
			return true;
	}
	return false;
}

/* They need no help: their code can be followed like any other. */
bool arch_is_crt_helper(const struct excerpt *code, uint64_t address)
{
	(void)code;
	(void)address;
	return false;
}

bool arch_infer_signal(const struct excerpt *code, uint64_t address, struct rule *rule)
{
	/* The registers follow a siginfo_t, the start of a ucontext_t, and a fault's address. */
	enum { RT_SIGRETURN = 139, REGISTERS = 128 + 176 + 8 };

	if (instruction_at(code, address) != MOV_X8(RT_SIGRETURN) ||
	    instruction_at(code, address + INSTRUCTION_SIZE) != INSTRUCTION_SVC)
		return false;
	rule_init(rule, RULE_STEP);
	rule->flags = RULE_SIGNAL;
	rule->cfa =
		(struct place){ .kind = PLACE_REGISTER, .base = REGISTER_SP, .offset = REGISTERS };
	for (int number = 0; number < USER_REGISTER_COUNT; number++)
		rule_save_at(rule, (uint8_t)number, number * (int32_t)sizeof(uint64_t));
	return true;
}

/* The vdso's signal trampoline has no CFI. */
bool arch_infer_trivial(const struct excerpt *code, uint64_t address, struct rule *rule)
{
	for (uint64_t done = 0; done <= 2; done++)
		if (arch_infer_signal(code, address - done * INSTRUCTION_SIZE, rule))
			return true;
	if (!is_return(instruction_at(code, address)))
		return false;
	rule_init_frameless(rule, 0, code->word_size);
	return true;
}

/* The child is told apart by a test for zero, which vfork() has no need of. */
bool arch_infer_clone(const struct excerpt *code, uint64_t address, struct rule *rule)
{
	enum { CLONE = 220, CLONE3 = 435 };

	if (!arch_follows_syscall(code, address))
		address -= INSTRUCTION_SIZE;

	uint32_t number = instruction_at(code, address - 2 * (uint64_t)INSTRUCTION_SIZE);

	if (!arch_follows_syscall(code, address) ||
	    (number != MOV_X8(CLONE) && number != MOV_X8(CLONE3)) ||
	    (instruction_at(code, address) != 0xf100001f &&		  /* cmp x0, #0 */
	     instruction_at(code, address) != 0xeb1f001f &&		  /* cmp x0, xzr */
	     (instruction_at(code, address) & 0xfe00001f) != 0xb4000000)) /* cbz or cbnz x0 */
		return false;
	rule_init_frameless(rule, 0, code->word_size);
	rule->kind = RULE_CLONE;
	return true;
}

/* Only the header that the lazy stubs share pushes anything. */
bool arch_infer_plt(const struct excerpt *code, uint64_t section, uint64_t address,
		    struct rule *rule)
{
	enum { HEADER_SIZE = 32 };
	uint64_t push = section + (instruction_at(code, section) == INSTRUCTION_BTI_C ? 4 : 0);
	bool has_pushed = address - section < HEADER_SIZE && address > push &&
			  instruction_at(code, push) == 0xa9bf7bf0; /* stp x16, x30, [sp, #-16]! */

	rule_init_frameless(rule, has_pushed ? 16 : 0, code->word_size);
	return true;
}
