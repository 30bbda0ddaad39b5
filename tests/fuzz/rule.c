// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes rules from the input in each way that the unwinder does, and applies them to a stack that
 * is the input too: as a DWARF expression, as the instructions of a CFI entry, and as machine code.
 */
#include <gelf.h>

#include "arch/x86_64/infer_rule.h"
#include "unwind/cfi.h"

enum { BASE = 0x1000, MAX_INPUT_BYTES = 1024, ROWS = 4 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void apply(struct rule *rule, const struct excerpt *input)
{
	struct stack_piece *piece = alloc_zeroed(1, sizeof(*piece) + input->size / 8 * 8);
	struct frame_state state = { .known = ALL_REGISTERS, .word_size = input->word_size };

	*piece = (struct stack_piece){ .address = BASE, .size = (uint32_t)input->size / 8 * 8 };
	memcpy(piece->bytes, input->bytes, piece->size);
	stack_memory_init(&state.memory,
			  &(struct user_stack){ .pieces = piece,
						.pieces_size = sizeof(*piece) + piece->size });
	for (size_t i = 0; i < USER_REGISTER_COUNT; i++)
		state.registers[i] = BASE + 4 * i;
	rule_simplify(rule);
	if (rule->kind == RULE_STEP || rule->kind == RULE_CLONE)
		rule_apply(rule, ALL_REGISTERS, &state);
	free(piece);
}

static void try_as_expression(const struct excerpt *input)
{
	Dwarf_Op source[RULE_MAX_OPERATIONS];
	struct rule rule;
	size_t count = 0;

	for (size_t at = 0; at + 2 <= input->size && count < RULE_MAX_OPERATIONS; at += 2) {
		uint64_t operand = (uint64_t)(int8_t)input->bytes[at + 1];

		source[count++] = (Dwarf_Op){ input->bytes[at], operand, operand, at };
	}
	rule_init_frameless(&rule, 0, input->word_size);
	rule.cfa = (struct place){ .kind = PLACE_EXPRESSION, .length = (uint8_t)count };
	expression_compile(source, count, input->word_size, rule.operations);
	apply(&rule, input);
}

/* libdw allocates a table as long as the largest register number, which would end the run. */
static bool has_long_number(const struct excerpt *input)
{
	for (size_t at = 1; at < input->size; at++)
		if (input->bytes[at - 1] & input->bytes[at] & 0x80)
			return true;
	return false;
}

/* A file with one entry, for ROWS bytes at BASE, whose instructions are the input. */
static void try_as_cfi(const struct excerpt *input)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Shdr sections[3];
		char names[16];
		uint8_t cie[16];
		uint32_t length, cie_distance;
		uint64_t start, size;
		uint8_t instructions[MAX_INPUT_BYTES];
	} file = {
		.header = { .e_ident = { ELFMAG0, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB,
					 EV_CURRENT },
			    .e_machine = EM_X86_64,
			    .e_shoff = sizeof(file.header),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 3,
			    .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(__typeof__(file), names),
				 .sh_size = sizeof(file.names) },
		.sections[2] = { .sh_name = 1,
				 .sh_type = SHT_PROGBITS,
				 .sh_offset = offsetof(__typeof__(file), cie),
				 .sh_size = sizeof(file) - offsetof(__typeof__(file), cie) },
		.names = "\0.eh_frame",
		/* Version 1, factors 1 and -8, column 16; the CFA is sp + 8. */
		.cie = { 12, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0x78, 16, 0x0c, 7, 8 },
		.length = (uint32_t)(20 + input->size),
		.cie_distance = sizeof(file.cie) + 4,
		.start = BASE,
		.size = ROWS,
	};
	struct rule rule;

	memcpy(file.instructions, input->bytes, input->size);
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory((char *)&file, sizeof(file));
	Dwarf_CFI *cfi = dwarf_getcfi_elf(elf);

	for (uint64_t address = BASE; address < BASE + ROWS; address++)
		if (cfi_find_rule(cfi, address, input->word_size, &rule))
			apply(&rule, input);
	dwarf_cfi_end(cfi);
	elf_end(elf);
}

static void try_as_code(const struct excerpt *code)
{
	uint64_t address = BASE + code->size / 2;
	struct rule rule;

	x86_follows_call(code, address);
	x86_is_throwing(code, address);
	x86_is_crt_helper(code, address);
	x86_runs_straight(code, BASE, address);
	if (x86_infer_signal(code, address, &rule) || x86_infer_clone(code, address, &rule) ||
	    x86_infer_trivial(code, address, &rule) ||
	    x86_infer_from_prologue(code, BASE, code, address, &rule) ||
	    x86_infer_from_return(code, address, true, &rule) ||
	    x86_infer_plt(code, BASE, address, &rule))
		apply(&rule, code);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (!size || size > MAX_INPUT_BYTES)
		return 0;

	struct excerpt input = { data + 1, BASE, size - 1, data[0] & 1 ? 4 : 8 };

	try_as_expression(&input);
	if (!has_long_number(&input))
		try_as_cfi(&input);
	try_as_code(&input);
	return 0;
}
