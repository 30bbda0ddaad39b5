// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/line_program.h"

#include <dwarf.h>

#include "base/hash.h"
#include "binary/cursor.h"

/* Leaves the cursor at the first opcode. Returns the base of the special ones and what follows. */
static struct cursor skip_header(struct cursor *cursor)
{
	size_t offset_size;

	*cursor = cursor_entry(cursor, &offset_size);

	uint64_t version = cursor_number(cursor, 2);

	cursor_skip(cursor, version >= 5 ? 2 : 0);

	uint64_t size = cursor_number(cursor, offset_size);
	struct cursor header = *cursor;

	cursor_skip(cursor, size);
	cursor_skip(&header, version >= 4 ? 5 : 4);
	return header;
}

void line_program_drop_dead(uint8_t *program, size_t size, const struct elf_file *file)
{
	struct cursor cursor = { program, program + size, false }, header = skip_header(&cursor);
	uint64_t first_special = cursor_number(&header, 1);
	bool has_start = false, is_dead = false;
	struct map starts = { 0 };

	while (cursor.at < cursor.end) {
		uint64_t opcode = cursor_number(&cursor, 1);

		if (opcode >= first_special)
			continue;
		if (opcode == DW_LNS_fixed_advance_pc) {
			cursor_skip(&cursor, 2);
		} else if (opcode) {
			struct cursor counts = header;

			cursor_skip(&counts, opcode - 1);
			for (uint64_t left = cursor_number(&counts, 1); left; left--)
				cursor_leb(&cursor);
		} else {
			struct cursor operands = cursor_skip(&cursor, cursor_leb(&cursor));

			opcode = cursor_number(&operands, 1);
			has_start &= opcode != DW_LNE_end_sequence;
			if (opcode != DW_LNE_set_address || operands.at == operands.end)
				continue;
			if (!has_start) {
				uint64_t start = cursor_number(
					&operands, MIN(cursor_left(&operands), sizeof(start)));

				is_dead = !elf_file_has_code_at(file, start) ||
					  map_get(&starts, start);
				map_put(&starts, start, 1);
			}
			has_start = true;
			if (is_dead)
				program[operands.end - program - 1] = 0xf0;
		}
	}
	map_deinit(&starts);
}
