// SPDX-License-Identifier: GPL-2.0-only
/* Our reader of DWARF, against libdw. */
#include <dwarf.h>
#include <elfutils/libdw.h>

#include "names.h"
#include "symbols/resolver.h"

static const struct resolver_options options = { .search.opener = &opener_direct };

/* libdw wants the table that clang leaves out. */
static bool find_unit(Dwarf *dwarf, uint64_t address, Dwarf_Die *entry)
{
	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, entry, NULL);)
		if (dwarf_haspc(entry, address) > 0)
			return true;
	return false;
}

/* The line of the outermost inlined call at the address, or else `line`. */
static Dwarf_Word outermost_line(Dwarf_Die scope, uint64_t address, Dwarf_Word line)
{
	Dwarf_Attribute attribute;

	while (dwarf_tag(&scope) != DW_TAG_inlined_subroutine) {
		int status = dwarf_child(&scope, &scope);

		while (!status && dwarf_haspc(&scope, address) <= 0)
			status = dwarf_siblingof(&scope, &scope);
		if (status)
			return line;
	}
	CHECK(!dwarf_formudata(dwarf_attr(&scope, DW_AT_call_line, &attribute), &line));
	return line;
}

/* Returns how many of the addresses were in inlined code. */
static int compare(int fd, uint64_t step)
{
	struct elf_file *file = elf_file_adopt(fd);
	struct resolver *resolver = resolver_create(fd, "/program", 0, &options);
	const struct elf_section *text = elf_file_section(file, ".text");
	Dwarf *dwarf = dwarf_begin(fd, DWARF_C_READ);
	static struct resolved names;
	int inlined = 0, number;
	Dwarf_Die unit;

	for (uint64_t at = text->address; at < text->address + text->size; at += step) {
		Dwarf_Line *line = find_unit(dwarf, at, &unit) ? dwarf_getsrc_die(&unit, at) : NULL;

		resolver_name(resolver, at, &names);
		if (!line || !names.count)
			continue;
		CHECK(!dwarf_lineno(line, &number));
		CHECK_INT(names.locations[0].line, number);
		CHECK_STR(basename(names.locations[0].file),
			  basename(dwarf_linesrc(line, NULL, NULL)));
		CHECK_INT(names.locations[names.count - 1].line,
			  outermost_line(unit, at, (Dwarf_Word)number));
		inlined += names.count > 1;
	}
	dwarf_end(dwarf);
	resolver_destroy(resolver);
	elf_file_destroy(file);
	return inlined;
}

TEST(every_address_of_small_programs)
{
	CHECK(compare(open_program("names-units-gcc"), 1));
	CHECK(compare(open_program("names-units-dwarf4"), 1));
	CHECK(compare(open_program("names-units-clang"), 1));
	CHECK(compare(open_program("names-units-packed"), 1));
}

TEST(this_program)
{
	CHECK(compare(open("/proc/self/exe", O_RDONLY), 37) > 500);
}
