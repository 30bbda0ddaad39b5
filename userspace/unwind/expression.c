// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/expression.h"

#include <dwarf.h>

#include "arch/x86_64/registers.h"

enum { MAX_STACK = 32, MAX_STEPS = 256, BRANCH_SIZE = 3 };

struct run {
	uint64_t stack[MAX_STACK];
	size_t depth, next;
	struct frame_state *state;
};

/* libdw gives a branch's distance in bytes. One past the last operation ends the run. */
static uint64_t branch_target(const Dwarf_Op *source, size_t count, const Dwarf_Op *branch)
{
	uint64_t offset = branch->offset + BRANCH_SIZE + (uint64_t)(int16_t)branch->number;

	for (size_t i = 0; i < count; i++)
		if (source[i].offset == offset && source[i].atom != DW_OP_call_frame_cfa)
			return i;
	return (int64_t)offset > (int64_t)source[count - 1].offset ? count : UINT64_MAX;
}

void expression_compile(const Dwarf_Op *source, size_t count, unsigned word_size,
			struct operation *operations)
{
	for (size_t i = 0; i < count; i++) {
		const Dwarf_Op *op = &source[i];
		struct operation out = { .opcode = op->atom, .operand = op->number };

		if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31) {
			out.opcode = DW_OP_constu;
			out.operand = op->atom - DW_OP_lit0;
		} else if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts) {
			out.opcode = DW_OP_constu;
		} else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31) {
			out.opcode = DW_OP_bregx;
			out.number = register_from_dwarf(op->atom - DW_OP_breg0, word_size);
		} else if (op->atom == DW_OP_bregx) {
			out.number = register_from_dwarf(op->number, word_size);
			out.operand = op->number2;
		} else if (op->atom == DW_OP_deref) {
			out.opcode = DW_OP_deref_size;
			out.operand = word_size;
		} else if (op->atom == DW_OP_skip || op->atom == DW_OP_bra) {
			out.operand = branch_target(source, count, op);
		}
		operations[i] = out;
	}
}

static int64_t as_signed(const struct run *run, uint64_t value)
{
	return run->state->word_size == 4 ? (int32_t)value : (int64_t)value;
}

static enum outcome push(struct run *run, uint64_t value)
{
	if (run->depth == MAX_STACK)
		return OUTCOME_INVALID;
	run->stack[run->depth++] = frame_state_wrap(run->state, value);
	return OUTCOME_OK;
}

static enum outcome pick(struct run *run, uint64_t index)
{
	return index < run->depth ? push(run, run->stack[run->depth - 1 - index]) : OUTCOME_INVALID;
}

/* Moves the top entry under the `count - 1` below it. */
static enum outcome rotate(struct run *run, size_t count)
{
	if (run->depth < count)
		return OUTCOME_INVALID;

	uint64_t *lowest = &run->stack[run->depth - count], top = lowest[count - 1];

	memmove(lowest + 1, lowest, (count - 1) * sizeof(*lowest));
	*lowest = top;
	return OUTCOME_OK;
}

static enum outcome apply_binary(struct run *run, uint32_t opcode, uint64_t a, uint64_t b)
{
	int64_t signed_a = as_signed(run, a), signed_b = as_signed(run, b);

	switch (opcode) {
	case DW_OP_plus:
		return push(run, a + b);
	case DW_OP_minus:
		return push(run, a - b);
	case DW_OP_mul:
		return push(run, a * b);
	case DW_OP_div:
		if (!signed_b)
			return OUTCOME_INVALID;
		return push(run, signed_b == -1 ? -a : (uint64_t)(signed_a / signed_b));
	case DW_OP_mod:
		return b ? push(run, a % b) : OUTCOME_INVALID;
	case DW_OP_and:
		return push(run, a & b);
	case DW_OP_or:
		return push(run, a | b);
	case DW_OP_xor:
		return push(run, a ^ b);
	case DW_OP_shl:
		return push(run, b < 64 ? a << b : 0);
	case DW_OP_shr:
		return push(run, b < 64 ? a >> b : 0);
	case DW_OP_shra:
		return push(run, (uint64_t)(signed_a >> (b < 64 ? b : 63)));
	case DW_OP_eq:
		return push(run, a == b);
	case DW_OP_ne:
		return push(run, a != b);
	case DW_OP_lt:
		return push(run, signed_a < signed_b);
	case DW_OP_le:
		return push(run, signed_a <= signed_b);
	case DW_OP_gt:
		return push(run, signed_a > signed_b);
	case DW_OP_ge:
		return push(run, signed_a >= signed_b);
	default:
		return OUTCOME_INVALID;
	}
}

/* Operations that consume the top of the stack, which is `top` and already gone. */
static enum outcome apply_to_top(struct run *run, const struct operation *op, uint64_t top)
{
	enum outcome outcome;

	switch (op->opcode) {
	case DW_OP_drop:
		return OUTCOME_OK;
	case DW_OP_bra:
		if (top)
			run->next = op->operand;
		return OUTCOME_OK;
	case DW_OP_deref_size:
		if (!op->operand || op->operand > run->state->word_size)
			return OUTCOME_INVALID;
		outcome = frame_state_load(run->state, top, (unsigned)op->operand, &top);
		return outcome ? outcome : push(run, top);
	case DW_OP_plus_uconst:
		return push(run, top + op->operand);
	case DW_OP_abs:
		return push(run, as_signed(run, top) < 0 ? -top : top);
	case DW_OP_neg:
		return push(run, -top);
	case DW_OP_not:
		return push(run, ~top);
	default:
		if (!run->depth)
			return OUTCOME_INVALID;
		run->depth--;
		return apply_binary(run, op->opcode, run->stack[run->depth], top);
	}
}

static enum outcome apply(struct run *run, const struct operation *op)
{
	enum outcome outcome;
	uint64_t value;

	switch (op->opcode) {
	case DW_OP_nop:
		return OUTCOME_OK;
	case DW_OP_constu:
		return push(run, op->operand);
	case DW_OP_call_frame_cfa:
		return push(run, run->state->cfa);
	case DW_OP_bregx:
		outcome = frame_state_register(run->state, op->number, &value);
		return outcome ? outcome : push(run, value + op->operand);
	case DW_OP_dup:
		return pick(run, 0);
	case DW_OP_over:
		return pick(run, 1);
	case DW_OP_pick:
		return pick(run, op->operand);
	case DW_OP_swap:
		return rotate(run, 2);
	case DW_OP_rot:
		return rotate(run, 3);
	case DW_OP_skip:
		run->next = op->operand;
		return OUTCOME_OK;
	default:
		if (!run->depth)
			return OUTCOME_INVALID;
		run->depth--;
		return apply_to_top(run, op, run->stack[run->depth]);
	}
}

enum outcome expression_run(const struct operation *operations, size_t count,
			    struct frame_state *state, uint64_t *result)
{
	struct run run;

	run.depth = run.next = 0;
	run.state = state;
	for (unsigned steps = 0; steps < MAX_STEPS && run.next < count; steps++) {
		enum outcome outcome = apply(&run, &operations[run.next++]);

		if (outcome)
			return outcome;
	}
	if (run.next != count || !run.depth)
		return OUTCOME_INVALID;
	*result = run.stack[run.depth - 1];
	return OUTCOME_OK;
}
