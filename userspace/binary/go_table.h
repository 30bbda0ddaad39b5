// SPDX-License-Identifier: GPL-2.0-only
/* The function table that every Go program carries, stripped or not. Go 1.18 and later. */
#pragma once

#include "binary/elf_file.h"
#include "binary/source_location.h"

enum go_function_flag {
	GO_TOP_FRAME = 1 << 0, /* the outermost function of a stack */
	GO_WRITES_SP =
		1 << 1, /* it switches stacks, so its frame size may not lead to its caller */
};

/* How each function's record starts. From Go 1.20 its first line follows. */
struct go_record {
	uint32_t start, name, arguments, defer_return;
	uint32_t frame_sizes, files, lines;
	uint32_t table_count, unit;
};

struct go_function {
	const char *name; /* lasts as long as the table; empty if it cannot be read */
	uint64_t start, end;
	uint8_t flags;

	/* Private. */
	struct go_record record;
	uint64_t tables; /* the address of what follows the record's tail */
	uint8_t data_count;
};

/* Whether Go's linker has had a part in the file. It reads little. */
bool go_table_may_exist(const struct elf_file *file);
/* NULL if the file has no such table. The file must outlive it. Addresses are link-time ones. */
struct go_table *go_table_create(const struct elf_file *file);
void go_table_destroy(struct go_table *table);

bool go_table_find(struct go_table *table, uint64_t address, struct go_function *function);
/* The start of the first function of that name, or 0. It reads the table up to there. */
uint64_t go_table_find_name(struct go_table *table, const char *name);
/* How far above the stack pointer the return address lies, at an address in the function. */
bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
			 uint64_t address, uint32_t *size);
/*
 * The functions inlined at the address, innermost first, and then the function itself. Returns how
 * many: 0 in the padding after the function. The texts last as long as the table.
 */
size_t go_table_locations(struct go_table *table, const struct go_function *function,
			  uint64_t address, struct source_location *locations, size_t capacity);
