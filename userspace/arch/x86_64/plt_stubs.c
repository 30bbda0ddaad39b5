// SPDX-License-Identifier: GPL-2.0-only
#include "arch/x86_64/plt_stubs.h"

#include "base/hash.h"

enum { STUB_BYTES = 16, SHORT_STUB_BYTES = 8, MAX_NAME = 8192 };

/* Tells the loader what to put in a slot of the GOT. */
struct relocation {
	uint64_t slot;
	uint32_t symbol;   /* an index into the dynamic symbols, or 0 for an indirect function */
	uint64_t resolver; /* the address of an indirect function's resolver */
};

struct stubs {
	const struct elf_file *file;
	const struct symbol_table *symbols;
	uint64_t got; /* what 32-bit code keeps in %ebx */
	VEC(struct relocation) relocations;
	struct map by_slot;   /* to an index in `relocations`, plus one */
	struct map by_number; /* the same, by the number that a lazy stub pushes */
	char name[MAX_NAME];
};

static size_t relocation_size(const struct elf_file *file)
{
	return file->is_32bit ? sizeof(Elf32_Rel) : sizeof(Elf64_Rela);
}

/* False for the kinds of relocation that no stub jumps through. */
static bool decode_relocation(const struct elf_file *file, const void *table, size_t index,
			      struct relocation *relocation)
{
	if (!file->is_32bit) {
		const Elf64_Rela *entry = (const Elf64_Rela *)table + index;
		uint32_t type = ELF64_R_TYPE(entry->r_info);

		*relocation = (struct relocation){ entry->r_offset, ELF64_R_SYM(entry->r_info),
						   (uint64_t)entry->r_addend };
		return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
		       type == R_X86_64_IRELATIVE;
	}

	const Elf32_Rel *entry = (const Elf32_Rel *)table + index;
	uint32_t type = ELF32_R_TYPE(entry->r_info);

	*relocation = (struct relocation){ entry->r_offset, ELF32_R_SYM(entry->r_info), 0 };
	if (type == R_386_IRELATIVE)
		return elf_file_read(file, entry->r_offset, &relocation->resolver, 4) == 4;
	return type == R_386_JMP_SLOT || type == R_386_GLOB_DAT;
}

static void add_relocations(struct stubs *stubs, uint64_t address, uint64_t size, bool is_lazy)
{
	const struct elf_file *file = stubs->file;
	size_t unit = relocation_size(file);
	struct relocation relocation;
	uint64_t offset;
	void *table = size && elf_file_offset_of(file, address, &offset) ?
			      elf_file_load(file, offset, size) :
			      NULL;

	for (size_t i = 0; table && i < size / unit; i++) {
		if (!decode_relocation(file, table, i, &relocation))
			continue;
		vec_push(&stubs->relocations, relocation);
		map_put(&stubs->by_slot, relocation.slot, stubs->relocations.count);
		if (is_lazy)
			map_put(&stubs->by_number, file->is_32bit ? i * unit : i,
				stubs->relocations.count);
	}
	free(table);
}

static void load_relocations(struct stubs *stubs)
{
	static const char *const static_tables[] = { ".rela.plt", ".rela.iplt", ".rela.dyn",
						     ".rel.plt",  ".rel.iplt",	".rel.dyn" };
	const struct elf_file *file = stubs->file;
	bool is_32bit = file->is_32bit;

	if (!elf_file_segment(file, PT_DYNAMIC)) {
		for (size_t i = 0; i < ARRAY_SIZE(static_tables); i++) {
			const struct elf_section *table = elf_file_section(file, static_tables[i]);

			if (table)
				add_relocations(stubs, table->address, table->size, false);
		}
		return;
	}
	add_relocations(stubs, elf_file_dynamic_value(file, DT_JMPREL),
			elf_file_dynamic_value(file, DT_PLTRELSZ), true);
	/* Without section headers, a stub for these cannot be told from a tail call. */
	if (!file->sections.count)
		return;

	/* Skip the relative relocations, which come first and can run to megabytes. */
	uint64_t size = elf_file_dynamic_value(file, is_32bit ? DT_RELSZ : DT_RELASZ);
	uint64_t skipped = elf_file_dynamic_value(file, is_32bit ? DT_RELCOUNT : DT_RELACOUNT) *
			   relocation_size(file);

	if (skipped < size)
		add_relocations(stubs,
				elf_file_dynamic_value(file, is_32bit ? DT_REL : DT_RELA) + skipped,
				size - skipped, false);
}

/* A stub's bytes, padded so that decoding cannot run past the end. */
struct instructions {
	uint64_t address;
	size_t at;
	uint8_t bytes[2 * STUB_BYTES];
};

static bool skip(struct instructions *code, const char *opcode)
{
	if (memcmp(code->bytes + code->at, opcode, strlen(opcode)) != 0)
		return false;
	code->at += strlen(opcode);
	return true;
}

static int32_t take_operand(struct instructions *code)
{
	int32_t operand;

	memcpy(&operand, code->bytes + code->at, sizeof(operand));
	code->at += sizeof(operand);
	return operand;
}

static uint64_t take_relative(struct instructions *code)
{
	int64_t distance = take_operand(code);

	return code->address + code->at + (uint64_t)distance;
}

static struct instructions read_code(const struct elf_file *file, uint64_t address)
{
	struct instructions code = { .address = address };

	elf_file_read(file, address, code.bytes, STUB_BYTES);
	skip(&code, file->is_32bit ? "\xf3\x0f\x1e\xfb" : "\xf3\x0f\x1e\xfa"); /* endbr */
	return code;
}

/* Only mold points %ebx at .got. Its PLT is known by starting with push %ecx. */
static uint64_t find_got(const struct elf_file *file)
{
	const struct elf_section *plt = elf_file_section(file, ".plt");
	const struct elf_section *got = elf_file_section(file, ".got");

	if (plt && got) {
		struct instructions code = read_code(file, plt->address);

		if (skip(&code, "\x51"))
			return got->address;
	}
	return elf_file_dynamic_value(file, DT_PLTGOT);
}

struct stubs *stubs_create(const struct elf_file *file, const struct symbol_table *symbols)
{
	struct stubs *stubs = alloc_zeroed(1, sizeof(*stubs));

	stubs->file = file;
	stubs->symbols = symbols;
	stubs->got = find_got(file);
	load_relocations(stubs);
	return stubs;
}

void stubs_destroy(struct stubs *stubs)
{
	if (!stubs)
		return;
	vec_free(&stubs->relocations);
	map_deinit(&stubs->by_slot);
	map_deinit(&stubs->by_number);
	free(stubs);
}

/* The number of the relocation that the stub at this address serves, or 0. */
static uint64_t decode_stub(const struct stubs *stubs, uint64_t address)
{
	struct instructions code = read_code(stubs->file, address);
	bool is_32bit = stubs->file->is_32bit;

	/* push $number: the lazy half of a stub whose other half is in .plt.sec */
	if (skip(&code, "\x68"))
		return elf_file_in_plt(stubs->file, address) ?
			       map_get(&stubs->by_number, (uint32_t)take_operand(&code)) :
			       0;
	if (skip(&code, is_32bit ? "\xb9" : "\x41\xbb")) /* mov $number, as mold does */
		take_operand(&code);
	skip(&code, "\xf2");			 /* bnd */
	if (is_32bit && skip(&code, "\xff\x25")) /* jmp *slot */
		return map_get(&stubs->by_slot, (uint32_t)take_operand(&code));
	if (is_32bit && skip(&code, "\xff\xa3")) /* jmp *slot(%ebx) */
		return map_get(&stubs->by_slot,
			       (uint32_t)stubs->got + (uint32_t)take_operand(&code));
	/* jmp *slot(%rip), or for a retpoline mov slot(%rip), %r11 */
	if (!is_32bit && (skip(&code, "\xff\x25") || skip(&code, "\x4c\x8b\x1d")))
		return map_get(&stubs->by_slot, take_relative(&code));
	return 0;
}

bool stubs_find_plt(struct stubs *stubs, uint64_t address, struct symbol *symbol)
{
	const struct elf_section *section = elf_file_section_at(stubs->file, address);
	uint64_t from_start = section ? address - section->address : address, found = 0;
	struct symbol resolver;

	for (uint64_t size = SHORT_STUB_BYTES; !found && size <= STUB_BYTES; size *= 2) {
		*symbol = (struct symbol){ stubs->name, address - from_start % size, size, false };
		/* Only a stub that ends in padding is short: other bytes may be an operand's. */
		if (size == STUB_BYTES ||
		    !memcmp(read_code(stubs->file, symbol->start).bytes + 6, "\x66\x90", 2) ||
		    !memcmp(read_code(stubs->file, symbol->start).bytes + 6, "\xcc\xcc", 2))
			found = decode_stub(stubs, symbol->start);
	}
	if (!found)
		return false;

	const struct relocation *relocation = &stubs->relocations.items[found - 1];

	if (relocation->symbol)
		return dynamic_symbol_name(stubs->file, relocation->symbol, stubs->name,
					   sizeof(stubs->name));
	if (!symbol_table_find(stubs->symbols, relocation->resolver, &resolver) ||
	    resolver.start != relocation->resolver)
		return false;
	symbol->name = resolver.name;
	return true;
}

bool stubs_find_vdso_body(const struct elf_file *file, const struct symbol_table *symbols,
			  struct symbol *symbol)
{
	static const char *const entries[] = { "__vdso_clock_gettime", "__vdso_gettimeofday",
					       "__vdso_clock_getres",  "__vdso_time",
					       "__vdso_getrandom",     "__vdso_clock_gettime64" };
	struct symbol entry;

	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		if (!symbol_table_find_name(symbols, entries[i], &entry))
			continue;

		struct instructions code = read_code(file, entry.start);

		if (skip(&code, "\xe9") && take_relative(&code) == symbol->start) { /* jmp */
			symbol->name = entry.name;
			return true;
		}
	}
	return false;
}
