/* SPDX-License-Identifier: GPL-2.0-only */
/* What gcc makes of a kernel's vdso: the exported function only jumps to a static one. */
	.text
body:
	.cfi_startproc
	.skip 16
	.cfi_endproc
helper:
	.cfi_startproc
	.skip 16
	.cfi_endproc

	.globl __vdso_clock_gettime
	.type __vdso_clock_gettime, @function
__vdso_clock_gettime:
	{disp32} jmp body
	.size __vdso_clock_gettime, . - __vdso_clock_gettime

	.section .note.GNU-stack, "", @progbits
