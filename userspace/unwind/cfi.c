// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/cfi.h"

#include <dwarf.h>

enum { MAX_REMEMBERED = 16 };

/*
 * A place that is an expression has here its offset from the entry's prologue. PLACE_LOST stands
 * for "undefined". That is believed only of the return address, where it marks the outermost frame.
 */
struct row {
	struct place cfa, places[USER_REGISTER_COUNT + 1]; /* the last is for all other registers */
	register_set saved;				   /* a bit for each place that is set */
};

struct machine {
	const struct frame_entry *entry;
	unsigned word_size;
	uint64_t left; /* bytes of code from the row's start to the address */
	uint64_t size; /* of the row that holds the address; 0 until its end has come */
	struct row row, initial, remembered[MAX_REMEMBERED];
	size_t depth;
};

static uint8_t register_of(const struct machine *machine, uint64_t column)
{
	if (column == machine->entry->return_column)
		return REGISTER_IP;

	uint8_t number = register_from_dwarf(column, machine->word_size);

	return number == REGISTER_IP ? REGISTER_NONE : number;
}

static bool set_offset(struct place *place, uint64_t offset)
{
	place->offset = (int32_t)offset;
	return place->offset == (int64_t)offset;
}

static bool save(struct machine *machine, uint64_t column, enum place_kind kind, uint64_t offset)
{
	uint8_t number = register_of(machine, column);

	machine->row.saved |= REGISTER_BIT(number);
	machine->row.places[number] = (struct place){ .number = number, .kind = (uint8_t)kind };
	return set_offset(&machine->row.places[number], offset);
}

static bool restore(struct machine *machine, uint64_t column)
{
	uint8_t number = register_of(machine, column);

	machine->row.saved &= ~REGISTER_BIT(number);
	machine->row.saved |= machine->initial.saved & REGISTER_BIT(number);
	machine->row.places[number] = machine->initial.places[number];
	return true;
}

static bool advance(struct machine *machine, uint64_t units)
{
	uint64_t distance = units * machine->entry->code_factor;

	if (distance > machine->left)
		machine->size = distance;
	else
		machine->left -= distance;
	return true;
}

static uint64_t take_factored(const struct machine *machine, struct cursor *code, bool is_signed)
{
	return cursor_any_leb(code, is_signed) * (uint64_t)machine->entry->data_factor;
}

static uint64_t take_expression(const struct machine *machine, struct cursor *code)
{
	uint64_t offset = (uint64_t)(code->at - machine->entry->prologue.at);

	cursor_skip(code, cursor_leb(code));
	return offset;
}

/* The instructions whose first operand is a register. */
static bool run_on_register(struct machine *machine, uint64_t opcode, struct cursor *code)
{
	uint64_t column = cursor_leb(code);
	struct place *cfa = &machine->row.cfa;

	switch (opcode) {
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		*cfa = (struct place){ .kind = PLACE_REGISTER,
				       .base = register_from_dwarf(column, machine->word_size) };
		return set_offset(cfa, opcode == DW_CFA_def_cfa ?
					       cursor_leb(code) :
					       take_factored(machine, code, true));
	case DW_CFA_def_cfa_register:
		cfa->base = register_from_dwarf(column, machine->word_size);
		return cfa->kind == PLACE_REGISTER;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		return save(machine, column, PLACE_AT_CFA,
			    take_factored(machine, code, opcode == DW_CFA_offset_extended_sf));
	case DW_CFA_GNU_negative_offset_extended:
		return save(machine, column, PLACE_AT_CFA, -take_factored(machine, code, false));
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		return save(machine, column, PLACE_CFA,
			    take_factored(machine, code, opcode == DW_CFA_val_offset_sf));
	case DW_CFA_expression:
		return save(machine, column, PLACE_AT_EXPRESSION, take_expression(machine, code));
	case DW_CFA_val_expression:
		return save(machine, column, PLACE_EXPRESSION, take_expression(machine, code));
	case DW_CFA_register:
		save(machine, column, PLACE_REGISTER, 0);
		machine->row.places[register_of(machine, column)].base =
			register_from_dwarf(cursor_leb(code), machine->word_size);
		return true;
	case DW_CFA_undefined:
		return save(machine, column, PLACE_LOST, 0);
	case DW_CFA_same_value:
		machine->row.saved &= ~REGISTER_BIT(register_of(machine, column));
		return true;
	case DW_CFA_restore_extended:
		return restore(machine, column);
	default:
		return opcode == DW_CFA_GNU_args_size;
	}
}

/* The cursor is not at its end. */
static bool run_instruction(struct machine *machine, struct cursor *code)
{
	uint64_t opcode = *code->at++, low = opcode & 0x3f;
	struct place *cfa = &machine->row.cfa;

	if (opcode - low == DW_CFA_offset)
		return save(machine, low, PLACE_AT_CFA, take_factored(machine, code, false));
	if (opcode - low == DW_CFA_restore)
		return restore(machine, low);
	switch (opcode) {
	case DW_CFA_GNU_window_save: /* on arm64: the return address is signed, or no longer */
	case DW_CFA_nop:
		return true;
	case DW_CFA_advance_loc1:
		return advance(machine, cursor_number(code, 1));
	case DW_CFA_advance_loc2:
		return advance(machine, cursor_number(code, 2));
	case DW_CFA_advance_loc4:
		return advance(machine, cursor_number(code, 4));
	case DW_CFA_def_cfa_offset:
		return cfa->kind == PLACE_REGISTER && set_offset(cfa, cursor_leb(code));
	case DW_CFA_def_cfa_offset_sf:
		return cfa->kind == PLACE_REGISTER &&
		       set_offset(cfa, take_factored(machine, code, true));
	case DW_CFA_def_cfa_expression:
		*cfa = (struct place){ .kind = PLACE_EXPRESSION };
		return set_offset(cfa, take_expression(machine, code));
	case DW_CFA_remember_state:
		if (machine->depth == MAX_REMEMBERED)
			return false;
		machine->remembered[machine->depth++] = machine->row;
		return true;
	case DW_CFA_restore_state:
		if (!machine->depth)
			return false;
		machine->row = machine->remembered[--machine->depth];
		return true;
	default:
		return run_on_register(machine, opcode, code);
	}
}

/*
 * Each push and pop has an advance and a new offset. They are most of all instructions. Returns
 * where they end, or where they pass the address that is `left` bytes on.
 */
static inline const uint8_t *pass_pushes(const uint8_t *at, const uint8_t *end, uint64_t *left)
{
	enum { MASK = 0x80ffc0, PUSH = DW_CFA_def_cfa_offset << 8 | DW_CFA_advance_loc };
	uint32_t word;

	for (end -= sizeof(word) - 1; at < end; at += 3) {
		memcpy(&word, at, sizeof(word));
		if ((word & MASK) != PUSH || (word & 0x3f) > *left)
			break;
		*left -= word & 0x3f;
	}
	return at;
}

/* An epilogue is undone by the restore_state that ends it, so one before the address is not run. */
static inline bool pass_epilogue(struct machine *machine, struct cursor *code)
{
	const uint8_t *at = code->at + 1;
	uint64_t left = machine->left;

	if (code->end - at > 2 && at[0] == DW_CFA_def_cfa_offset && at[1] < 0x80)
		at += 2;
	at = pass_pushes(at, code->end, &left);
	if (code->end - at < 2 || at[0] >> 6 != DW_CFA_advance_loc >> 6 || (at[0] & 0x3f) > left ||
	    at[1] != DW_CFA_restore_state)
		return false;
	machine->left = left - (at[0] & 0x3f);
	code->at = at + 2;
	return true;
}

static __attribute__((flatten)) bool run(struct machine *machine, struct cursor code)
{
	const bool counts_bytes = machine->entry->code_factor == 1;

	while (code.at < code.end) {
		const uint8_t *from = code.at;

		if (*from >> 6 == DW_CFA_advance_loc >> 6) {
			uint64_t left = machine->left;

			if (counts_bytes && machine->row.cfa.kind == PLACE_REGISTER)
				code.at = pass_pushes(from, code.end, &left);
			if (code.at != from) {
				machine->row.cfa.offset = code.at[-1];
				machine->left = left;
				continue;
			}
			advance(machine, *code.at++ & 0x3f);
		} else if (*from == DW_CFA_remember_state && counts_bytes &&
			   machine->row.cfa.kind == PLACE_REGISTER &&
			   pass_epilogue(machine, &code)) {
			continue;
		} else if (!run_instruction(machine, &code)) {
			return false;
		}
		if (machine->size)
			break;
	}
	return !code.has_overrun;
}

/* Moves an expression into the rule. That of a register starts with the frame address. */
static bool compile(const struct machine *machine, struct place *place, bool is_cfa,
		    struct rule *rule)
{
	if (place->kind != PLACE_EXPRESSION && place->kind != PLACE_AT_EXPRESSION)
		return true;

	const struct frame_entry *entry = machine->entry;
	struct cursor code = { entry->prologue.at + place->offset,
			       MAX(entry->prologue.end, entry->program.end), false };
	size_t count =
		expression_compile(cursor_skip(&code, cursor_leb(&code)), !is_cfa,
				   machine->word_size, rule->operations + rule->operation_count,
				   RULE_MAX_OPERATIONS - rule->operation_count);

	place->offset = (int32_t)rule->operation_count;
	place->length = (uint8_t)count;
	rule->operation_count += (uint32_t)count;
	return count;
}

/* A function that realigns its stack is known by its rule for fp: saved where fp points. */
static bool is_realigned(const struct rule *rule)
{
	const struct place *fp = rule->operation_count ? rule_find(rule, REGISTER_FP) : NULL;

	if (!fp || fp->kind != PLACE_AT_EXPRESSION)
		return false;

	const struct operation *last = &rule->operations[fp->offset + fp->length - 1];

	return fp->length == 2 && last->opcode == DW_OP_bregx && last->number == REGISTER_FP &&
	       !last->operand;
}

/* Some hand-written CFI counts pushes the wrong way, and so points at stale bytes below sp. */
static bool returns_from_below_sp(const struct row *row)
{
	const struct place *ip = &row->places[REGISTER_IP];

	return row->cfa.kind == PLACE_REGISTER && row->cfa.base == REGISTER_SP &&
	       ip->kind == PLACE_AT_CFA && (int64_t)row->cfa.offset + ip->offset < 0;
}

/* The C library's lazy binder on arm64 forgets that the PLT has pushed its return address. */
static void raise_above_return(struct rule *rule)
{
	const struct place *ip = rule_find(rule, REGISTER_IP);
	int32_t missing = CALL_ALIGNMENT;

	if (ip->kind != PLACE_AT_CFA || ip->offset != sizeof(uint64_t) ||
	    rule->cfa.kind != PLACE_REGISTER || rule->flags ||
	    __builtin_add_overflow(rule->cfa.offset, missing, &rule->cfa.offset))
		return;
	for (uint32_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].kind == PLACE_AT_CFA)
			rule->saved[i].offset =
				(int32_t)((uint32_t)rule->saved[i].offset - (uint32_t)missing);
}

/* The return address comes first, as it is looked for most. */
static bool make_rule(const struct machine *machine, struct rule *rule)
{
	const struct row *row = &machine->row;

	rule_init(rule, RULE_STEP);
	rule->cfa = row->cfa;
	if (row->cfa.kind == PLACE_LOST || returns_from_below_sp(row) ||
	    !compile(machine, &rule->cfa, true, rule))
		return false;
	for (register_set left = row->saved & ALL_REGISTERS; left;) {
		int number = 63 - __builtin_clzll(left);
		struct place place = row->places[number];

		left &= ~REGISTER_BIT(number);
		if (!compile(machine, &place, false, rule))
			return false;
		if (place.kind != PLACE_LOST &&
		    (number != REGISTER_SP || place.kind != PLACE_CFA || place.offset))
			rule->saved[rule->saved_count++] = place;
	}
	rule->flags = (machine->entry->is_signal ? RULE_SIGNAL : 0) |
		      (is_realigned(rule) ? RULE_REALIGNED : 0);
	if (HAS_LINK_REGISTER)
		raise_above_return(rule);
	return true;
}

bool cfi_run(const struct frame_entry *entry, uint64_t address, unsigned word_size,
	     struct rule *rule, struct cfi_row *extent)
{
	struct machine machine;

	machine.entry = entry;
	machine.word_size = word_size;
	machine.left = address - entry->start;
	machine.size = 0;
	machine.depth = 0;
	machine.row.cfa = (struct place){ .kind = PLACE_LOST };
	machine.row.saved = machine.initial.saved = 0;
	if (!run(&machine, entry->prologue))
		return false;
	machine.initial = machine.row;
	if (!machine.size && !run(&machine, entry->program))
		return false;
	extent->start = address - machine.left;
	extent->size = entry->start + entry->size - extent->start;
	if (machine.size && machine.size < extent->size)
		extent->size = machine.size;

	if (HAS_LINK_REGISTER && !(machine.row.saved & REGISTER_BIT(REGISTER_IP))) {
		save(&machine, entry->return_column, PLACE_REGISTER, 0);
		machine.row.places[REGISTER_IP].base =
			register_from_dwarf(entry->return_column, word_size);
	}

	bool has_return = machine.row.saved & REGISTER_BIT(REGISTER_IP);

	if (has_return && machine.row.places[REGISTER_IP].kind == PLACE_LOST)
		rule_init_stop(rule, STACK_END_COMPLETE);
	else if (!has_return || !make_rule(&machine, rule))
		rule_init_stop(rule, STACK_END_BAD_CFI);
	return true;
}
