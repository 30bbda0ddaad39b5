// SPDX-License-Identifier: GPL-2.0-only
#include "binary/go_table.h"
#include "binary/symbol_table.h"
#include "names.h"

static void check_program(const char *name)
{
	struct elf_file *file = elf_file_adopt(open_program(name));
	struct symbol_table *symbols = symbol_table_create(file, NULL);
	struct go_table *table = go_table_create(file);
	struct go_function function;
	struct symbol symbol;
	uint32_t size, largest = 0;

	CHECK(table);
	CHECK(symbol_table_find_name(symbols, "main.outer", &symbol));
	CHECK(go_table_find(table, symbol.start + 1, &function));
	CHECK_INT(function.start, symbol.start);
	CHECK_STR(function.name, "main.outer");
	CHECK_INT(function.flags, 0);
	CHECK(go_table_frame_size(table, &function, symbol.start, &size));
	CHECK_INT(size, 0);
	for (uint64_t at = 0; at < symbol.size; at++) {
		CHECK(go_table_frame_size(table, &function, symbol.start + at, &size));
		largest = size > largest ? size : largest;
	}
	CHECK_INT(largest, 8); /* the saved frame pointer */

	CHECK(symbol_table_find_name(symbols, "runtime.goexit.abi0", &symbol));
	CHECK(go_table_find(table, symbol.start, &function));
	CHECK_INT(function.flags, GO_TOP_FRAME);
	CHECK(symbol_table_find_name(symbols, "runtime.mcall", &symbol));
	CHECK(go_table_find(table, symbol.start, &function));
	CHECK_INT(function.flags, GO_WRITES_SP);
	CHECK(!go_table_find(table, 0, &function));
	CHECK(!go_table_find(table, UINT64_MAX, &function));
	go_table_destroy(table);
	symbol_table_destroy(symbols);
	elf_file_destroy(file);
}

TEST(functions_frames_and_flags_match_the_symbols)
{
	check_program("names-go-pie");
}

TEST(the_table_is_found_after_a_c_linker_has_merged_it)
{
	check_program("names-go-external");
	check_program("names-go-lld");
}

TEST(other_programs_have_none)
{
	struct elf_file *file = elf_file_adopt(open_program("names-symbols.so"));

	CHECK(!go_table_create(file));
	elf_file_destroy(file);
}
