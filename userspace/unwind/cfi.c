// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/cfi.h"

#include <dwarf.h>

static bool set_offset(struct place *place, uint64_t offset)
{
	place->offset = (int32_t)offset;
	return place->offset == (int64_t)offset;
}

static bool set_expression(struct rule *rule, const Dwarf_Op *ops, size_t count, unsigned word_size,
			   struct place *place)
{
	if (count > RULE_MAX_OPERATIONS - rule->operation_count)
		return false;
	expression_compile(ops, count, word_size, rule->operations + rule->operation_count);
	place->offset = (int32_t)rule->operation_count;
	place->length = (uint8_t)count;
	rule->operation_count += (uint32_t)count;
	return true;
}

static bool convert_cfa(Dwarf_Frame *frame, unsigned word_size, struct rule *rule)
{
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_frame_cfa(frame, &ops, &count) || !count)
		return false;
	if (count == 1 && ops->atom == DW_OP_bregx) {
		rule->cfa.kind = PLACE_REGISTER;
		rule->cfa.base = register_from_dwarf(ops->number, word_size);
		return set_offset(&rule->cfa, ops->number2);
	}
	rule->cfa.kind = PLACE_EXPRESSION;
	return set_expression(rule, ops, count, word_size, &rule->cfa);
}

static bool convert_place(struct rule *rule, const Dwarf_Op *ops, size_t count, unsigned word_size,
			  struct place *place)
{
	bool is_value = ops[count - 1].atom == DW_OP_stack_value;

	count -= is_value;
	if (count == 1 && ops->atom == DW_OP_regx) {
		place->kind = PLACE_REGISTER;
		place->base = register_from_dwarf(ops->number, word_size);
		return true;
	}
	if (ops->atom == DW_OP_call_frame_cfa &&
	    (count == 1 || (count == 2 && ops[1].atom == DW_OP_plus_uconst))) {
		place->kind = is_value ? PLACE_CFA : PLACE_AT_CFA;
		return set_offset(place, count == 2 ? ops[1].number : 0);
	}
	place->kind = is_value ? PLACE_EXPRESSION : PLACE_AT_EXPRESSION;
	return set_expression(rule, ops, count, word_size, place);
}

/*
 * libdw calls a register undefined where the CFI is merely silent, even the callee-saved rbx. So
 * "undefined" is believed only of the return address, where it marks the outermost frame.
 */
static bool convert_column(Dwarf_Frame *frame, int column, uint8_t number, unsigned word_size,
			   struct rule *rule)
{
	struct place place = { .number = number };
	Dwarf_Op buffer[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, column, buffer, &ops, &count))
		return false;
	if (!count) {
		if (number == REGISTER_IP)
			rule_init_stop(rule, ops ? STACK_END_COMPLETE : STACK_END_BAD_CFI);
		return true;
	}
	if (!convert_place(rule, ops, count, word_size, &place))
		return false;
	if (number != REGISTER_SP || place.kind != PLACE_CFA || place.offset)
		rule->saved[rule->saved_count++] = place;
	return true;
}

/* A function that realigns its stack is known by its rule for fp: saved where fp points. */
static bool is_realigned(const struct rule *rule)
{
	const struct place *fp = rule_find(rule, REGISTER_FP);

	if (!fp || fp->kind != PLACE_AT_EXPRESSION)
		return false;

	const struct operation *last = &rule->operations[fp->offset + fp->length - 1];

	return fp->length == 2 && last->opcode == DW_OP_bregx && last->number == REGISTER_FP &&
	       !last->operand;
}

/* Some hand-written CFI counts pushes the wrong way, and so points at stale bytes below sp. */
static bool returns_from_below_sp(const struct rule *rule)
{
	const struct place *ip = rule_find(rule, REGISTER_IP);

	return rule->cfa.kind == PLACE_REGISTER && rule->cfa.base == REGISTER_SP &&
	       ip->kind == PLACE_AT_CFA && (int64_t)rule->cfa.offset + ip->offset < 0;
}

static bool convert_row(Dwarf_Frame *frame, unsigned word_size, struct rule *rule)
{
	bool is_signal;
	int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);

	rule_init(rule, RULE_STEP);
	if (return_column < 0 ||
	    !convert_column(frame, return_column, REGISTER_IP, word_size, rule))
		return false;
	if (rule->kind == RULE_STOP)
		return true;
	if (!convert_cfa(frame, word_size, rule) || returns_from_below_sp(rule))
		return false;
	for (int column = 0;; column++) {
		uint8_t number = register_from_dwarf((uint64_t)column, word_size);

		if (number == REGISTER_IP)
			break;
		if (!convert_column(frame, column, number, word_size, rule))
			return false;
	}
	if (is_signal)
		rule->flags |= RULE_SIGNAL;
	if (is_realigned(rule))
		rule->flags |= RULE_REALIGNED;
	return true;
}

bool cfi_find_rule(Dwarf_CFI *cfi, uint64_t address, unsigned word_size, struct rule *rule)
{
	Dwarf_Frame *frame;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;
	if (!convert_row(frame, word_size, rule))
		rule_init_stop(rule, STACK_END_BAD_CFI);
	free(frame);
	return true;
}

bool cfi_starts_at(Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *frame;
	Dwarf_Addr start;
	Dwarf_Op *ops;
	size_t count;
	bool starts;

	if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
		return false;
	/* libdw shows rows, not entries. A first row has only the return address on the stack. */
	starts = dwarf_frame_info(frame, &start, NULL, NULL) >= 0 && start == address &&
		 !dwarf_frame_cfa(frame, &ops, &count) && count == 1 &&
		 ops->number2 <= sizeof(uint64_t);
	free(frame);
	return starts;
}

static bool is_other_debug_section(const char *name)
{
	name += strspn(name, ".z");
	return !strncmp(name, "debug_", strlen("debug_")) && strcmp(name, "debug_frame") != 0;
}

/*
 * Empties the entries of code that the linker has discarded, which start at 0 and may reach over
 * other code.
 */
static void drop_dead_entries(const struct elf_file *file, Elf_Data *data)
{
	const unsigned char *ident = (unsigned char *)elf_getident(file->elf, NULL);
	size_t word = file->is_32bit ? 4 : 8;
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next = 0; data && data->d_buf; at = next) {
		int result = dwarf_next_cfi(ident, data, false, at, &next, &entry);
		uint64_t start = 0;

		if (result > 0 || next <= at || next == (Dwarf_Off)-1)
			break;
		if (result || dwarf_cfi_cie_p(&entry) ||
		    (size_t)(entry.fde.end - entry.fde.start) < 2 * word)
			continue;
		memcpy(&start, entry.fde.start, word);
		if (!elf_file_has_code_at(file, start))
			memset((uint8_t *)entry.fde.start + word, 0, word);
	}
}

/* libdw reads and decompresses every debug section that it sees, which can take seconds. */
Dwarf *cfi_open_debug_frame(const struct elf_file *file)
{
	for (size_t i = 0; i < file->sections.count; i++) {
		const char *name = file->sections.items[i].name;
		Elf_Scn *section = elf_getscn(file->elf, i);
		GElf_Shdr header;

		if (is_other_debug_section(name) && gelf_getshdr(section, &header)) {
			header.sh_type = SHT_NOBITS;
			gelf_update_shdr(section, &header);
		}
	}

	const struct elf_section *frames = elf_file_section(file, ".debug_frame");

	if (!frames && !(frames = elf_file_section(file, ".zdebug_frame")))
		return NULL;

	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

	if (dwarf)
		drop_dead_entries(
			file,
			elf_getdata(elf_getscn(file->elf, (size_t)(frames - file->sections.items)),
				    NULL));
	return dwarf;
}
