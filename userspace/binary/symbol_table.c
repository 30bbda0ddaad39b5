// SPDX-License-Identifier: GPL-2.0-only
#include "binary/symbol_table.h"

#include "base/error.h"
#include "base/file.h"
#include "base/optional.h"
#include "base/parse.h"
#include "base/sort.h"
#include "base/text.h"

enum {
	MAX_MINI_DEBUG_BYTES = 128 << 20,
	MAX_NESTING = 64, /* how many symbols back an enclosing one is sought */
	VERSION_HIDDEN = 0x8000,
};

/* Of the names for one address, that with the lowest sum of these penalties is used. */
enum {
	PENALTY_WEAK = 1 << 0,
	PENALTY_UNDERSCORE = 1 << 1, /* for each leading underscore, up to three */
	PENALTY_OLD_VERSION = 1 << 3,
	PENALTY_HIDDEN = 1 << 4,
	PENALTY_LOCAL = 1 << 5,
	PENALTY_NO_SIZE = 1 << 6,
};

struct entry {
	uint64_t start;
	char *name;
	uint32_t size;
	uint16_t penalty;
	bool is_nested; /* it starts inside an earlier one */
};

struct symbol_table {
	VEC(struct entry) entries; /* sorted, one for each start */
	VEC(struct entry) aliases; /* sorted: the other names for those starts */
	struct word_list strings;  /* the string tables */
	bool is_for_data, has_locals, has_sizes;
};

/* Where one table lies in a file. */
struct table_extent {
	uint64_t symbols, count, strings, strings_size;
	uint64_t versions; /* 0 if there are none */
	bool is_dynamic;
};

static size_t symbol_size(const struct elf_file *file)
{
	return file->is_32bit ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

static Elf64_Sym symbol_at(const struct elf_file *file, const void *symbols, size_t index)
{
	if (!file->is_32bit)
		return ((const Elf64_Sym *)symbols)[index];

	const Elf32_Sym *symbol = (const Elf32_Sym *)symbols + index;

	return (Elf64_Sym){ symbol->st_name,  symbol->st_info,	symbol->st_other,
			    symbol->st_shndx, symbol->st_value, symbol->st_size };
}

static bool is_code(const struct elf_file *file, const Elf64_Sym *symbol)
{
	unsigned int type = ELF64_ST_TYPE(symbol->st_info);

	if (symbol->st_shndx == SHN_UNDEF || symbol->st_size > UINT32_MAX)
		return false;
	if (type == STT_FUNC || type == STT_GNU_IFUNC)
		return true;
	if (type != STT_NOTYPE || symbol->st_shndx >= file->sections.count)
		return false;

	/* A label in assembly. Linkers add others, such as etext, at the section's end. */
	const struct elf_section *section = &file->sections.items[symbol->st_shndx];

	return section->flags & SHF_EXECINSTR &&
	       symbol->st_value - section->address < section->size;
}

static bool is_variable(const Elf64_Sym *symbol)
{
	return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_shndx != SHN_UNDEF &&
	       symbol->st_size && symbol->st_size <= UINT32_MAX;
}

static uint32_t symbol_penalty(const Elf64_Sym *symbol, const char *name)
{
	uint32_t penalty = 0;

	/* The vdso's functions are known by these names, and not by their weak aliases. */
	if (name[0] == '_' && name[1] == '_' && text_starts_with(name, "__vdso_"))
		name += strlen("__vdso_");
	for (int i = 0; i < 3 && name[i] == '_'; i++)
		penalty += PENALTY_UNDERSCORE;
	if (ELF64_ST_BIND(symbol->st_info) == STB_LOCAL)
		penalty |= PENALTY_LOCAL;
	if (ELF64_ST_BIND(symbol->st_info) == STB_WEAK)
		penalty |= PENALTY_WEAK;
	if (ELF64_ST_VISIBILITY(symbol->st_other) == STV_HIDDEN)
		penalty |= PENALTY_HIDDEN;
	return symbol->st_size ? penalty : penalty | PENALTY_NO_SIZE;
}

/* The furthest that a symbol without a size may reach. The next symbol usually stops it sooner. */
static uint32_t size_to_section_end(const struct elf_file *file, const Elf64_Sym *symbol)
{
	if (symbol->st_shndx >= file->sections.count)
		return 1;

	const struct elf_section *section = &file->sections.items[symbol->st_shndx];
	uint64_t room = section->address + section->size - symbol->st_value;

	return room <= section->size && room <= UINT32_MAX ? (uint32_t)room : 1;
}

static void add_table(struct symbol_table *table, const struct elf_file *file,
		      const struct table_extent *extent)
{
	void *symbols = elf_file_load(file, extent->symbols, extent->count * symbol_size(file));
	char *strings = symbols ? elf_file_load(file, extent->strings, extent->strings_size) : NULL;
	uint16_t *versions = strings && extent->versions ?
				     elf_file_load(file, extent->versions, extent->count * 2) :
				     NULL;

	vec_reserve(&table->entries, strings ? extent->count : 0);
	for (size_t i = 0; strings && i < extent->count; i++) {
		Elf64_Sym symbol = symbol_at(file, symbols, i);

		if (!(table->is_for_data ? is_variable(&symbol) : is_code(file, &symbol)) ||
		    symbol.st_name >= extent->strings_size)
			continue;

		char *name = strings + symbol.st_name;
		struct entry entry = { symbol.st_value, name, (uint32_t)symbol.st_size,
				       (uint16_t)symbol_penalty(&symbol, name), false };

		if (!name[0] || name[0] == '@' || (name[0] == '.' && name[1] == 'L'))
			continue;
		if (versions && versions[i] & VERSION_HIDDEN)
			entry.penalty |= PENALTY_OLD_VERSION;
		if (!entry.size)
			entry.size = extent->is_dynamic ? 1 : size_to_section_end(file, &symbol);
		table->has_locals |=
			(entry.penalty & (PENALTY_LOCAL | PENALTY_HIDDEN)) == PENALTY_LOCAL;
		table->has_sizes |= symbol.st_size != 0;
		vec_push(&table->entries, entry);
	}
	vec_push(&table->strings, strings);
	free(versions);
	free(symbols);
}

static bool add_full_table(struct symbol_table *table, const struct elf_file *file)
{
	const struct elf_section *symbols = file ? elf_file_section(file, ".symtab") : NULL;

	if (!symbols || symbols->link >= file->sections.count)
		return false;

	const struct elf_section *strings = &file->sections.items[symbols->link];

	add_table(table, file,
		  &(struct table_extent){ .symbols = symbols->offset,
					  .count = symbols->size / symbol_size(file),
					  .strings = strings->offset,
					  .strings_size = strings->size });
	return true;
}

static bool dynamic_offset(const struct elf_file *file, int64_t tag, uint64_t *offset)
{
	uint64_t address = elf_file_dynamic_value(file, tag);

	return address && elf_file_offset_of(file, address, offset);
}

struct gnu_hash_header {
	uint32_t buckets, first_symbol, filter_words, shift;
};

/* The table does not state its size. Its last symbol ends the highest bucket's chain. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, uint64_t offset)
{
	struct gnu_hash_header header;

	if (!elf_file_read_offset(file, offset, &header, sizeof(header)))
		return 0;
	offset += sizeof(header) + (uint64_t)header.filter_words * (file->is_32bit ? 4 : 8);

	uint32_t *buckets = elf_file_load(file, offset, header.buckets * UINT64_C(4));
	uint64_t last = 0;

	for (uint32_t i = 0; buckets && i < header.buckets; i++)
		last = MAX(buckets[i], last);
	free(buckets);
	if (last < header.first_symbol)
		return 0;
	offset += (header.buckets + last - header.first_symbol) * 4;
	for (uint32_t hash, i = 0; i < UINT16_MAX; i++)
		if (!elf_file_read_offset(file, offset + i * UINT64_C(4), &hash, 4) || hash & 1)
			return last + i + 1;
	return 0;
}

/* Found as the loader finds it, so that section headers are not needed. */
static void add_dynamic_table(struct symbol_table *table, const struct elf_file *file)
{
	struct table_extent extent = { .is_dynamic = true };
	uint64_t hash;
	uint32_t count;

	if (!dynamic_offset(file, DT_SYMTAB, &extent.symbols) ||
	    !dynamic_offset(file, DT_STRTAB, &extent.strings))
		return;
	extent.strings_size = elf_file_dynamic_value(file, DT_STRSZ);
	dynamic_offset(file, DT_VERSYM, &extent.versions);
	if (dynamic_offset(file, DT_GNU_HASH, &hash))
		extent.count = count_by_gnu_hash(file, hash);
	else if (dynamic_offset(file, DT_HASH, &hash) &&
		 elf_file_read_offset(file, hash + 4, &count, sizeof(count)))
		extent.count = count;
	add_table(table, file, &extent);
}

bool dynamic_symbol_name(const struct elf_file *binary, uint32_t index, char *name, size_t size)
{
	uint64_t symbol = elf_file_dynamic_value(binary, DT_SYMTAB) + index * symbol_size(binary);
	uint32_t offset; /* the first field in both sizes of symbol */

	if (elf_file_read(binary, symbol, &offset, sizeof(offset)) != sizeof(offset))
		return false;
	name[elf_file_read(binary, elf_file_dynamic_value(binary, DT_STRTAB) + offset, name,
			   size - 1)] = 0;
	return name[0];
}

uint64_t dynamic_symbol_find(const struct elf_file *binary, const char *name, uint64_t *size)
{
	struct gnu_hash_header header;
	uint32_t hash = 5381, index = 0, link = 0;
	uint64_t buckets, symbols;
	Elf64_Sym symbol;
	char found[64];

	if (binary->is_32bit || !dynamic_offset(binary, DT_GNU_HASH, &buckets) ||
	    !elf_file_read_offset(binary, buckets, &header, sizeof(header)) || !header.buckets)
		return 0;
	for (const char *letter = name; *letter; letter++)
		hash = hash * 33 + (uint8_t)*letter;
	buckets += sizeof(header) + header.filter_words * UINT64_C(8);
	elf_file_read_offset(binary, buckets + hash % header.buckets * UINT64_C(4), &index, 4);

	/* Each symbol of the bucket has its hash, in which the lowest bit marks the last. */
	uint64_t links = buckets + ((uint64_t)header.buckets - header.first_symbol) * 4;

	for (int tried = 0; index && !(link & 1) && tried < UINT8_MAX; index++, tried++) {
		if (!elf_file_read_offset(binary, links + index * UINT64_C(4), &link, 4))
			break;
		if ((link ^ hash) >> 1 ||
		    !dynamic_symbol_name(binary, index, found, sizeof(found)) ||
		    strcmp(found, name) != 0 || !dynamic_offset(binary, DT_SYMTAB, &symbols) ||
		    !elf_file_read_offset(binary, symbols + index * sizeof(symbol), &symbol,
					  sizeof(symbol)))
			continue;
		if (size)
			*size = symbol.st_size;
		return symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value;
	}
	return 0;
}

#if HAVE_LZMA
#include <lzma.h>

/* .gnu_debugdata is a compressed ELF file with the symbols that the dynamic table lacks. */
static void add_mini_debug_table(struct symbol_table *table, const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".gnu_debugdata");
	uint8_t *packed = section ? elf_file_load(file, section->offset, section->size) : NULL;
	/* Only the pages that are filled take memory. */
	uint8_t *image = packed ? malloc(MAX_MINI_DEBUG_BYTES) : NULL;
	uint64_t memory_limit = MAX_MINI_DEBUG_BYTES;
	size_t taken = 0, size = 0;

	if (image &&
	    lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed, &taken, section->size, image,
				      &size, MAX_MINI_DEBUG_BYTES) == LZMA_OK) {
		struct elf_file *inner = elf_file_adopt(file_from_memory(image, size));

		add_full_table(table, inner);
		elf_file_destroy(inner);
	}
	free(image);
	free(packed);
}
#else
static void add_mini_debug_table(struct symbol_table *table, const struct elf_file *file)
{
	(void)table;
	if (elf_file_section(file, ".gnu_debugdata"))
		warning_print_once(
			"names in .gnu_debugdata are not read: this ringprof was built without liblzma; build it " WITH_LZMA);
}
#endif

static uint32_t total_penalty(const struct entry *entry, size_t length)
{
	bool is_old = entry->name[length] == '@' && entry->name[length + 1] != '@';

	return is_old ? entry->penalty | PENALTY_OLD_VERSION : entry->penalty;
}

static bool is_better_name(const struct entry *a, const struct entry *b)
{
	size_t a_length = strcspn(a->name, "@"), b_length = strcspn(b->name, "@");
	uint32_t a_penalty = total_penalty(a, a_length), b_penalty = total_penalty(b, b_length);

	if (a_penalty != b_penalty)
		return a_penalty < b_penalty;
	if (a_length != b_length)
		return a_length < b_length;

	int order = strncmp(a->name, b->name, a_length);

	return order ? order < 0 : a->size > b->size;
}

static void drop_aliases(struct symbol_table *table)
{
	struct entry *entries = table->entries.items;
	size_t kept = 0;

	vec_for_each(entry, &table->entries) {
		if (!kept || entries[kept - 1].start != entry->start) {
			entries[kept++] = *entry;
			continue;
		}

		struct entry *best = &entries[kept - 1];
		bool is_better = is_better_name(entry, best);

		if (strcmp(entry->name, best->name) != 0)
			vec_push(&table->aliases, is_better ? *best : *entry);
		if (is_better)
			*best = *entry;
	}
	table->entries.count = kept;
}

/*
 * Assembly often leaves out a function's size. It is taken to reach the next symbol, unless local
 * symbols were stripped, as a nameless function might then lie between. Inside a function that has
 * a size, such a symbol is only a label.
 */
static void guess_missing_sizes(struct symbol_table *table)
{
	struct entry *entries = table->entries.items;
	size_t count = table->entries.count, kept = 0;
	bool has_every_function = table->has_locals || !table->has_sizes;
	uint64_t covered = 0;

	for (size_t i = 0; i < count; i++) {
		struct entry entry = entries[i];

		entry.is_nested = entry.start < covered;
		if (!(entry.penalty & PENALTY_NO_SIZE))
			covered = MAX(entry.start + entry.size, covered);
		else if (entry.is_nested)
			continue;
		else if (!has_every_function)
			entry.size = 1;
		else if (i + 1 < count && entries[i + 1].start - entry.start < entry.size)
			entry.size = (uint32_t)(entries[i + 1].start - entry.start);
		entries[kept++] = entry;
	}
	table->entries.count = kept;
}

static struct symbol_table *create(const struct elf_file *binary, const struct elf_file *debug,
				   bool is_for_data)
{
	struct symbol_table *table = alloc_zeroed(1, sizeof(*table));

	table->is_for_data = is_for_data;
	if (!add_full_table(table, debug) && !add_full_table(table, binary) && binary)
		add_mini_debug_table(table, binary);
	if (binary)
		add_dynamic_table(table, binary);
	vec_sort_by_key(&table->entries);
	drop_aliases(table);
	guess_missing_sizes(table);
	return table;
}

struct symbol_table *symbol_table_create(const struct elf_file *binary,
					 const struct elf_file *debug)
{
	return create(binary, debug, false);
}

struct symbol_table *symbol_table_create_for_data(const struct elf_file *binary,
						  const struct elf_file *debug)
{
	return create(binary, debug, true);
}

void symbol_table_destroy(struct symbol_table *table)
{
	if (!table)
		return;
	word_list_deinit(&table->strings);
	vec_free(&table->entries);
	vec_free(&table->aliases);
	free(table);
}

static bool describe(const struct entry *entry, struct symbol *symbol)
{
	*strchrnul(entry->name, '@') = 0;
	*symbol = (struct symbol){ entry->name, entry->start, entry->size,
				   entry->penalty & PENALTY_NO_SIZE };
	return true;
}

bool symbol_table_find(const struct symbol_table *table, uint64_t address, struct symbol *symbol)
{
	const struct entry *entries = table->entries.items;
	size_t after = vec_count_up_to(&table->entries, start, address);

	for (size_t back = 1; back <= after && back <= MAX_NESTING; back++) {
		if (address - entries[after - back].start < entries[after - back].size)
			return describe(&entries[after - back], symbol);
		if (!entries[after - back].is_nested)
			break;
	}
	return false;
}

bool symbol_table_is_clear(const struct symbol_table *table, uint64_t start, uint64_t end)
{
	size_t before = vec_count_up_to(&table->entries, start, end - 1);

	return !before || table->entries.items[before - 1].start <= start;
}

bool symbol_table_alias(const struct symbol_table *table, uint64_t start, size_t index,
			struct symbol *alias)
{
	size_t after = vec_count_up_to(&table->aliases, start, start);

	return index < after && table->aliases.items[after - 1 - index].start == start &&
	       describe(&table->aliases.items[after - 1 - index], alias);
}

bool symbol_table_find_name(const struct symbol_table *table, const char *name,
			    struct symbol *symbol)
{
	size_t length = strlen(name);

	vec_for_each(entry, &table->entries)
		if (entry->name[0] == name[0] && (length < 2 || entry->name[1] == name[1]) &&
		    !strncmp(entry->name, name, length) &&
		    (!entry->name[length] || entry->name[length] == '@'))
			return describe(entry, symbol);
	return false;
}
