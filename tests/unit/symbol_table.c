// SPDX-License-Identifier: GPL-2.0-only
/* The offsets are those in tests/programs/names/symbols.S. */
#include "binary/symbol_table.h"
#include "names.h"

static struct symbol_table *table;
static struct symbol first;

static void load(int fd)
{
	struct elf_file *file = elf_file_adopt(fd);

	symbol_table_destroy(table);
	table = symbol_table_create(file, NULL);
	elf_file_destroy(file);
	CHECK(symbol_table_find_name(table, "first", &first));
}

static const char *name_at(uint64_t offset)
{
	struct symbol symbol;

	return symbol_table_find(table, first.start + offset, &symbol) ? symbol.name : NULL;
}

static void check_exported_names(void)
{
	CHECK_STR(name_at(-1), NULL);
	CHECK_STR(name_at(7), "first");
	CHECK_STR(name_at(8), NULL);
	CHECK_STR(name_at(16), "public_name");
	CHECK_STR(name_at(48), "sizeless");
	CHECK_STR(name_at(79), "outer");
	CHECK_STR(name_at(80), "versioned");
}

static void check_all_names(void)
{
	check_exported_names();
	CHECK_STR(name_at(32), "local_only");
	CHECK_STR(name_at(63), "sizeless");
	CHECK_STR(name_at(68), "nested");
	CHECK_STR(name_at(72), "outer");
	CHECK_STR(name_at(76), "outer");
	CHECK_STR(name_at(143), "untyped");
	CHECK_STR(name_at(144), NULL);
}

static void check_only_exported_names(void)
{
	check_exported_names();
	CHECK_STR(name_at(32), NULL);
	CHECK_STR(name_at(49), NULL);
	CHECK_STR(name_at(96), NULL);
}

TEST(a_full_table_names_every_function)
{
	load(open_program("names-symbols.so"));
	check_all_names();
}

TEST(so_does_a_32_bit_one)
{
	load(open_program("names-symbols-32.so"));
	check_all_names();
}

TEST(a_stripped_function_does_not_take_its_neighbours_name)
{
	load(open_program("names-symbols-stripped.so"));
	check_only_exported_names();
}

TEST(dynamic_symbols_need_no_section_headers)
{
	int fd = copy_program("names-symbols.so");

	remove_section_headers(fd);
	load(fd);
	check_only_exported_names();
}
