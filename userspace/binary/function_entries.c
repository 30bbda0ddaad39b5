// SPDX-License-Identifier: GPL-2.0-only
#include "binary/function_entries.h"

static void add_entry(struct function_entries *entries, uint64_t address)
{
	vec_for_each(known, &entries->addresses)
		if (*known == address)
			return;
	vec_push(&entries->addresses, address);
}

void function_entries_find(const struct elf_file *file, name_test *wanted, void *context,
			   struct function_entries *entries)
{
	vec_for_each(section, &file->sections) {
		if (section->type != SHT_SYMTAB && section->type != SHT_DYNSYM)
			continue;

		Elf_Data *table = elf_getdata(
			elf_getscn(file->elf, (size_t)(section - file->sections.items)), NULL);
		GElf_Sym symbol;

		for (int i = 0; table && gelf_getsym(table, i, &symbol); i++) {
			int type = GELF_ST_TYPE(symbol.st_info);

			if ((type != STT_FUNC && type != STT_GNU_IFUNC) ||
			    symbol.st_shndx == SHN_UNDEF)
				continue;

			const char *name = elf_strptr(file->elf, section->link, symbol.st_name);

			if (!name || !wanted(context, name))
				continue;
			entries->has_indirect |= type == STT_GNU_IFUNC;
			add_entry(entries, symbol.st_value);
		}
	}
}
