// SPDX-License-Identifier: GPL-2.0-only
/* Frames that no compiler makes. Most call the function in %rdi. */
#ifdef __x86_64__

.macro function name
	.globl \name
	.type \name, @function
\name:
.endm

.macro end name
	.size \name, . - \name
.endm

.macro frame_in register
function frame_in_\register
	.cfi_startproc
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_offset %\register, -16
	mov %rsp, %\register
	.cfi_def_cfa_register %\register
	sub $100, %rsp
	and $-64, %rsp
	call *%rdi
	mov %\register, %rsp
	.cfi_def_cfa_register %rsp
	pop %\register
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
end frame_in_\register
.endm

	.text
frame_in rbx
frame_in r12

/* Points %rbp at what looks like a link to bystander, which is not running. */
function fp_as_data
	.cfi_startproc
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	sub $4096, %rsp
	.cfi_adjust_cfa_offset 4096
	lea 1f(%rip), %rax
	mov %rsp, %rbp
	movq $0, (%rbp)
	mov %rax, 8(%rbp)
	call *%rdi
	add $4096, %rsp
	.cfi_adjust_cfa_offset -4096
	pop %rbp
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
end fp_as_data

function bystander
	.cfi_startproc
	call *%rdi
1:	ret
	.cfi_endproc
end bystander

/* Runs the function on the stack that ends at %rsi, under a zero return address. */
function on_stack
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbx, -16
	mov %rsp, %rbx
	movq $0, -8(%rsi)
	lea -16(%rsi), %rsp
	.cfi_restore %rbx
	call *%rdi
	mov %rbx, %rsp
	.cfi_offset %rbx, -16
	pop %rbx
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
end on_stack

/* The same, but its CFI leads back to the old stack. */
function on_fresh_stack
	.cfi_startproc
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_offset %rbp, -16
	mov %rsp, %rbp
	.cfi_def_cfa_register %rbp
	mov %rsi, %rsp
	call *%rdi
	leave
	.cfi_def_cfa %rsp, 8
	ret
	.cfi_endproc
end on_fresh_stack

#ifdef DISCARDED
/* The linker drops this, and leaves its entry at address 0, where it covers the whole program. */
	.cfi_sections .debug_frame
	.section .text.unused, "ax"
	.cfi_startproc
	.cfi_def_cfa_offset 416
	.skip 1 << 16
	.cfi_endproc
	.text
#endif

/* Its CFI is wrong at its return, as some of OpenSSL's is, and there skips its caller. */
function miscounted
	.cfi_startproc
	push %rbx
	.cfi_adjust_cfa_offset 8
	call *%rdi
	pop %rbx
	.cfi_adjust_cfa_offset 8
	repz ret
	.cfi_endproc
end miscounted

/* The rest have no CFI. */

/* It touches each page of its frame in a loop, as with -fstack-clash-protection. */
function bare_probing
	lea -3 * 4096(%rsp), %r11
1:	sub $4096, %rsp
	orq $0, (%rsp)
	cmp %r11, %rsp
	jne 1b
	push %rax
	call *%rdi
	add $3 * 4096 + 8, %rsp
	ret
end bare_probing

/* Its loop is reached only through a register, and left only by a branch before that jump. */
function bare_computed
	push %rbx
	lea 1f(%rip), %rbx
	mov $2, %ecx
	jmp *%rbx
1:	dec %ecx
	jz 2f
	nop
	jmp *%rbx
2:	pop %rbx
	ret
end bare_computed

/* It keeps the caller's stack pointer in its own frame, as x264's and libjpeg-turbo's do. */
function bare_realigned
	push %rbx
	mov %rsp, %rax
	and $-64, %rsp
	sub $64, %rsp
	mov %rax, 40(%rsp)
	mov $1, %ebx
	call 1f
	call *%rdi
	mov 40(%rsp), %rsp
	pop %rbx
	ret
1:	dec %ebx
	ret
end bare_realigned

/* It has no size, never returns by a return, and has a stale return address in its frame. */
bare_opaque:
	.globl bare_opaque
	lea 1f(%rip), %rax
	push %rax
	call *%rdi
	lea 8(%rsp), %rsp
	pop %rax
	jmp *%rax
	call *%rdi
1:	ret

/* It starts a fiber as Boost does, under the address of code that follows no call. */
function bare_planter
	push %rbx
	mov %rsp, %rbx
	lea 1f(%rip), %rax
	mov %rsi, %rsp
	push %rax
	jmp *%rdi
	nop
1:	mov %rbx, %rsp
	pop %rbx
	pop %rax
	jmp *%rax
end bare_planter

function bare_framed
	push %rbp
	mov %rsp, %rbp
	sub $32, %rsp
	call *%rdi
	leave
	xor %eax, %eax
	ret
end bare_framed

function bare_caller
	sub $24, %rsp
	call *%rdi
	add $24, %rsp
	ret
end bare_caller

function bare_leaf
	push %rbx
	mov %rdi, %rbx
1:	dec %rbx
	jnz 1b
	pop %rbx
	ret
end bare_leaf

	.section .rodata
	.globl jit_start, jit_end
jit_start:
	push %rbp
	mov %rsp, %rbp
	call *%rdi
	pop %rbp
	ret
jit_end:
#endif

	.section .note.GNU-stack, "", @progbits
