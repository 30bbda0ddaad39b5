// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/line_program.h"

#include <dwarf.h>

#include "base/hash.h"

struct cursor {
	uint8_t *at, *end;
};

/* Returns where it was. */
static uint8_t *skip(struct cursor *cursor, uint64_t size)
{
	uint8_t *start = cursor->at;

	cursor->at += MIN(size, (uint64_t)(cursor->end - start));
	return start;
}

static uint64_t take(struct cursor *cursor, size_t size)
{
	const uint8_t *start = skip(cursor, size);
	uint64_t number = 0;

	memcpy(&number, start, MIN((size_t)(cursor->at - start), sizeof(number)));
	return number;
}

static uint64_t take_leb(struct cursor *cursor)
{
	uint64_t number = 0, byte = 0x80;

	for (unsigned shift = 0; byte & 0x80; shift += 7) {
		byte = take(cursor, 1);
		number |= (byte & 0x7f) << shift % 64;
	}
	return number;
}

/* Leaves the cursor at the first opcode. Returns the base of the special ones and what follows. */
static struct cursor skip_header(struct cursor *cursor)
{
	size_t offset_size = take(cursor, 4) == UINT32_MAX ? 8 : 4;

	skip(cursor, offset_size == 8 ? 8 : 0);

	uint64_t version = take(cursor, 2);

	skip(cursor, version >= 5 ? 2 : 0);

	uint64_t size = take(cursor, offset_size);
	struct cursor header = *cursor;

	skip(cursor, size);
	skip(&header, version >= 4 ? 5 : 4);
	return header;
}

void line_program_drop_dead(uint8_t *program, size_t size, const struct elf_file *file)
{
	struct cursor cursor = { program, program + size }, header = skip_header(&cursor);
	uint64_t first_special = take(&header, 1);
	bool has_start = false, is_dead = false;
	struct map starts = { 0 };

	while (cursor.at < cursor.end) {
		uint64_t opcode = take(&cursor, 1);

		if (opcode >= first_special)
			continue;
		if (opcode == DW_LNS_fixed_advance_pc) {
			skip(&cursor, 2);
		} else if (opcode) {
			struct cursor counts = header;

			skip(&counts, opcode - 1);
			for (uint64_t left = take(&counts, 1); left; left--)
				take_leb(&cursor);
		} else {
			uint64_t length = take_leb(&cursor);
			struct cursor operands = { .at = skip(&cursor, length) };

			operands.end = cursor.at;
			opcode = take(&operands, 1);
			has_start &= opcode != DW_LNE_end_sequence;
			if (opcode != DW_LNE_set_address || operands.at == operands.end)
				continue;
			if (!has_start) {
				uint64_t start = take(&operands, sizeof(start));

				is_dead = !elf_file_has_code_at(file, start) ||
					  map_get(&starts, start);
				map_put(&starts, start, 1);
			}
			has_start = true;
			if (is_dead)
				operands.end[-1] = 0xf0;
		}
	}
	map_deinit(&starts);
}
