/* SPDX-License-Identifier: GPL-2.0-only */
/* Symbols of every awkward kind. Each function is 16 bytes, in this order from `first` on. */
#define FUNCTION(name, size_) .type name, @function; .size name, size_; name:

	.text
	.globl first
	FUNCTION(first, 8) /* and 8 bytes that belong to nothing */
	.skip 16

	.globl __reserved, public_name, an_old
	.weak weak
	FUNCTION(l, 16) FUNCTION(__reserved, 16) FUNCTION(weak, 16) FUNCTION(public_name, 16)
	FUNCTION(an_old, 16)
	.symver an_old, old@OLD, remove
	.skip 16

	FUNCTION(local_only, 16)
	.skip 16

	.globl sizeless
	.type sizeless, @function
sizeless:
	.skip 16

	.globl outer
	FUNCTION(outer, 16)
	.skip 4
	FUNCTION(nested, 4)
	.skip 8
label:
	.skip 4

	.globl current
	FUNCTION(current, 16)
	.symver current, versioned@@NEW, remove
	.skip 16

	FUNCTION(schedule, 16)
	.skip 16

	FUNCTION(work.isra.0.cold, 16)
	.skip 16

untyped:
	.skip 16

	.section .note.GNU-stack, "", @progbits
