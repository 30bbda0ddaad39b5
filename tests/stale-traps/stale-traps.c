// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes up for a race in QEMU, in guests whose CPUs each have a host thread.
 *
 * QEMU drops its translation of some code just before a store changes that code, so another CPU can
 * translate the old bytes once more and keep them. The kernel patches its text by way of a
 * breakpoint, which is then hit although it is gone, and the guest panics. No processor does that.
 * This has such code translated again. A breakpoint that is really in memory is left alone.
 */
#include <linux/kdebug.h>
#include <linux/module.h>
#include <asm/text-patching.h>

/* Context: the breakpoint's exception, with interrupts off. */
static int retry_stale_trap(struct notifier_block *block, unsigned long event, void *data)
{
	struct pt_regs *regs = ((struct die_args *)data)->regs;
	unsigned long cr0;
	u8 *code;

	if (event != DIE_INT3 || user_mode(regs))
		return NOTIFY_DONE;
	code = (u8 *)regs->ip - INT3_INSN_SIZE;
	if (READ_ONCE(*code) == INT3_INSN_OPCODE)
		return NOTIFY_DONE;

	/* A store that changes nothing will do. The text is read-only. */
	cr0 = read_cr0();
	asm volatile("mov %[writable], %%cr0; lock orb $0, %[code]; mov %[cr0], %%cr0"
		     : [code] "+m" (*code)
		     : [writable] "r" (cr0 & ~X86_CR0_WP), [cr0] "r" (cr0));
	regs->ip = (unsigned long)code;
	pr_warn("the emulator ran a breakpoint that was gone, at %pS\n", code);
	return NOTIFY_STOP;
}

static struct notifier_block notifier = { .notifier_call = retry_stale_trap };

static int __init stale_traps_init(void)
{
	return register_die_notifier(&notifier);
}
module_init(stale_traps_init);

MODULE_DESCRIPTION("Retries code in which QEMU has kept a breakpoint that the kernel removed");
MODULE_LICENSE("GPL");
