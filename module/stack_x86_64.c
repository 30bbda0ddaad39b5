// SPDX-License-Identifier: GPL-2.0-only
/* The parts of stack capture that know x86-64. Context: interrupts off, for the current task. */
#include <asm/desc.h>
#include <asm/unwind.h>

#include "stack.h"

/* Whether this frame was interrupted, so that its address is not one to return to. */
static bool frame_was_interrupted(const struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	return state->signal;
#else
	return false;
#endif
}

/* Fills in addresses that lie inside the running and the calling instructions. */
u32 ringprof_arch_kernel_stack(struct pt_regs *regs, u64 *addresses, u32 most)
{
	struct unwind_state state;
	u32 count = 0;

	addresses[count++] = instruction_pointer(regs);
	for (unwind_start(&state, current, regs, NULL); count < most && !unwind_done(&state);
	     unwind_next_frame(&state)) {
		unsigned long address = unwind_get_return_address(&state);

		if (!address)
			break;
		addresses[count++] = address - !frame_was_interrupted(&state);
	}
	return count;
}

/* Fills in the registers and the stack's top. Returns whether the task runs 32-bit code. */
bool ringprof_arch_user_state(struct pt_regs *regs, struct ringprof_user *user)
{
	/* Thread libraries put a thread's own data just above its stack. */
	unsigned long tops[1 + GDT_ENTRY_TLS_ENTRIES] = {
		current->mm->start_stack, current->thread.fsbase,
	};
	bool is_32bit = !user_64bit_mode(regs);
	unsigned int i, count = 2;
	u64 *out = user->registers;

	*out++ = regs->ax;
	*out++ = regs->dx;
	*out++ = regs->cx;
	*out++ = regs->bx;
	*out++ = regs->si;
	*out++ = regs->di;
	*out++ = regs->bp;
	*out++ = regs->sp;
	*out++ = regs->r8;
	*out++ = regs->r9;
	*out++ = regs->r10;
	*out++ = regs->r11;
	*out++ = regs->r12;
	*out++ = regs->r13;
	*out++ = regs->r14;
	*out++ = regs->r15;
	*out++ = regs->ip;

	if (is_32bit) {
		for (i = 0; i < GDT_ENTRY_TLS_ENTRIES; i++)
			tops[1 + i] = get_desc_base(&current->thread.tls_array[i]);
		count = ARRAY_SIZE(tops);
	}
	user->top = ringprof_stack_top(regs->sp, tops, count);
	return is_32bit;
}
