// SPDX-License-Identifier: GPL-2.0-only
#include "binary/frame_table.h"

#include <dwarf.h>

#include "binary/lazy_section.h"

/* A sparse file can be of any size at no cost, and an entry is run for each of its addresses. */
enum { MAX_TABLE_BYTES = 256 << 20, MAX_ENTRY_BYTES = 1 << 20, MAX_AUGMENTATION = 8 };

/* As in .eh_frame_hdr. Each counts from its origin in the table. */
struct row {
	int32_t start, entry;
};

struct frame_table {
	struct lazy_section section;
	uint64_t address; /* 0 for .debug_frame */
	bool is_debug;
	unsigned word_size;
	VEC(struct row) rows; /* sorted */
	uint64_t start_origin, entry_origin;
	uint64_t last_cie_offset; /* plus one */
	struct frame_entry last_cie;
};

static uint64_t read_address(const struct frame_table *table, struct cursor *cursor,
			     uint8_t encoding)
{
	uint64_t place = table->address + (uint64_t)(cursor->at - table->section.bytes), value;
	unsigned form = encoding & 7;

	if (form == DW_EH_PE_uleb128)
		value = cursor_any_leb(cursor, encoding & DW_EH_PE_signed);
	else if (form == DW_EH_PE_udata4)
		value = encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(cursor, 4) :
						     cursor_number(cursor, 4);
	else if (form == DW_EH_PE_udata2)
		value = encoding & DW_EH_PE_signed ? (uint64_t)cursor_signed(cursor, 2) :
						     cursor_number(cursor, 2);
	else
		value = cursor_number(cursor, form ? 8 : table->word_size);
	value += (encoding & 0x70) == DW_EH_PE_pcrel ? place : 0;
	return table->word_size == 4 ? (uint32_t)value : value;
}

/* Gives what follows the entry's id. `cie` is where an FDE's CIE is, or else `offset` itself. */
static bool open_entry(struct frame_table *table, uint64_t offset, struct cursor *body,
		       uint64_t *cie)
{
	size_t id_size;

	*body = lazy_section_entry(&table->section, offset, MAX_ENTRY_BYTES, &id_size);
	if (body->has_overrun)
		return false;

	uint64_t place = (uint64_t)(body->at - table->section.bytes);
	int64_t id =
		id_size == 8 && table->is_debug ? cursor_signed(body, 8) : cursor_signed(body, 4);

	*cie = !table->is_debug ? (id ? place - (uint32_t)id : offset) :
	       id == -1		? offset :
				  (uint64_t)id;
	return !body->has_overrun;
}

static bool read_cie(struct frame_table *table, uint64_t offset, struct frame_entry *entry)
{
	struct cursor body;
	uint64_t itself;

	if (!open_entry(table, offset, &body, &itself) || itself != offset)
		return false;

	uint64_t version = cursor_number(&body, 1);
	const char *letters = (const char *)body.at;
	size_t count = strnlen(letters, MIN(cursor_left(&body), MAX_AUGMENTATION));

	cursor_skip(&body, count + 1 + (version == 4 ? 2 : 0));
	*entry = (struct frame_entry){ .code_factor = cursor_leb(&body),
				       .has_augmentation = count && letters[0] == 'z' };
	entry->data_factor = cursor_signed_leb(&body);
	entry->return_column = version == 1 ? cursor_number(&body, 1) : cursor_leb(&body);

	struct cursor data = cursor_skip(&body, entry->has_augmentation ? cursor_leb(&body) : 0);

	for (size_t i = entry->has_augmentation; i < count; i++) {
		if (letters[i] == 'R')
			entry->encoding = (uint8_t)cursor_number(&data, 1);
		else if (letters[i] == 'P')
			read_address(table, &data, (uint8_t)cursor_number(&data, 1));
		else if (letters[i] == 'L')
			cursor_skip(&data, 1);
		else if (letters[i] == 'S')
			entry->is_signal = true;
		else if (!entry->has_augmentation)
			return false;
	}
	entry->prologue = body;
	return (version == 1 || version == 3 || version == 4) && count < MAX_AUGMENTATION &&
	       !body.has_overrun && !data.has_overrun;
}

/* Returns where the entry ends, or 0 if it is malformed. A CIE covers no address. */
static uint64_t read_entry(struct frame_table *table, uint64_t offset, struct frame_entry *entry)
{
	struct cursor body;
	uint64_t cie;

	if (!open_entry(table, offset, &body, &cie) || cie >= table->section.size)
		return 0;
	if (cie + 1 != table->last_cie_offset)
		table->last_cie_offset = read_cie(table, cie, &table->last_cie) ? cie + 1 : 0;
	if (!table->last_cie_offset)
		return 0;
	*entry = table->last_cie;
	if (cie != offset) {
		entry->start = read_address(table, &body, entry->encoding);
		entry->size = read_address(table, &body, entry->encoding & 0xf);
		cursor_skip(&body, entry->has_augmentation ? cursor_leb(&body) : 0);
		entry->program = body;
	}
	return body.has_overrun ? 0 : (uint64_t)(body.end - table->section.bytes);
}

static int compare_rows(const void *left, const void *right)
{
	const struct row *a = left, *b = right;

	return COMPARE(a->start, b->start);
}

/*
 * A length is believed only if it leads to another entry, and else the next one is sought. Entries
 * for code that the linker has discarded start at 0, and may reach over other code.
 */
static void make_index(struct frame_table *table, const struct elf_file *file)
{
	const GElf_Phdr *first = elf_file_segment(file, PT_LOAD);
	struct frame_entry entry, next;

	table->rows.count = 0;
	table->start_origin = first ? first->p_vaddr : 0;
	table->entry_origin = table->address;
	for (uint64_t at = 0, end; at < table->section.size;) {
		end = read_entry(table, at, &entry);
		if (end && entry.size && entry.start - table->start_origin <= INT32_MAX &&
		    (!file->sections.count || elf_file_has_code_at(file, entry.start)))
			vec_push(&table->rows,
				 (struct row){ (int32_t)(entry.start - table->start_origin),
					       (int32_t)at });
		at = end && read_entry(table, end, &next) ? end : (at | 3) + 1;
	}
	vec_sort(&table->rows, compare_rows);
}

/* The start of .eh_frame_hdr. */
struct index_header {
	uint8_t version, frames_encoding, encodings[2];
	int32_t frames;
	uint32_t count;
};

/* A linker that meets a malformed entry writes no rows. One that drops entries leaves zeros. */
static bool load_index(struct frame_table *table, const struct elf_file *file,
		       const GElf_Phdr *index, const struct index_header *header)
{
	uint64_t room = (index->p_filesz - sizeof(*header)) / sizeof(struct row);

	if (header->version != 1 || header->encodings[0] != DW_EH_PE_udata4 ||
	    header->encodings[1] != (DW_EH_PE_datarel | DW_EH_PE_sdata4) || header->count > room ||
	    index->p_filesz > MAX_TABLE_BYTES)
		return false;

	struct row *rows =
		elf_file_load(file, index->p_offset + sizeof(*header), room * sizeof(*rows));
	bool is_sound = rows && (header->count == room || !rows[header->count].entry);

	table->rows.items = rows;
	table->rows.count = table->rows.capacity = rows ? header->count : 0;
	table->start_origin = table->entry_origin = index->p_vaddr;
	for (size_t i = 1; i < table->rows.count; i++)
		is_sound &= rows[i - 1].start <= rows[i].start;
	return is_sound;
}

static struct frame_table *create(const struct elf_file *file, uint64_t address,
				  struct lazy_section section)
{
	struct frame_table *table = alloc_zeroed(1, sizeof(*table));

	table->address = address;
	table->section = section;
	table->word_size = file->is_32bit ? 4 : 8;
	return table;
}

/* Without section headers, the index tells where the entries start. They end with their segment. */
struct frame_table *frame_table_create(const struct elf_file *file)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	const GElf_Phdr *index = elf_file_segment(file, PT_GNU_EH_FRAME);
	struct index_header header = { 0 };

	if (index)
		elf_file_read_offset(file, index->p_offset, &header,
				     MIN(index->p_filesz, sizeof(header)));
	if (!section && header.frames_encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return NULL;

	uint64_t address =
		section ? section->address : index->p_vaddr + 4 + (uint64_t)header.frames;
	uint64_t offset = 0, size = elf_file_offset_of(file, address, &offset);

	size = MIN(size, file->size - MIN(offset, file->size));
	size = MIN(size, section ? MIN(section->size, MAX_TABLE_BYTES) : MAX_TABLE_BYTES);

	struct frame_table *table =
		create(file, address, (struct lazy_section){ file, offset, .size = size });

	if (!index || !load_index(table, file, index, &header))
		make_index(table, file);
	return table;
}

struct frame_table *frame_table_create_debug(const struct elf_file *file)
{
	struct lazy_section section = lazy_section_find_debug(file, "frame");

	if (!section.size || section.size > MAX_TABLE_BYTES)
		return NULL;

	struct frame_table *table = create(file, 0, section);

	table->is_debug = true;
	lazy_section_read(&table->section, 0, section.size);
	table->section.file = NULL;
	make_index(table, file);
	return table;
}

void frame_table_destroy(struct frame_table *table)
{
	if (!table)
		return;
	vec_free(&table->rows);
	lazy_section_deinit(&table->section);
	free(table);
}

__attribute__((flatten)) bool frame_table_find(struct frame_table *table, uint64_t address,
					       struct frame_entry *entry)
{
	size_t after = table ? vec_count_up_to(&table->rows, start,
					       (int64_t)(address - table->start_origin)) :
			       0;
	const struct row *next =
		after && after < table->rows.count ? &table->rows.items[after] : NULL;

	/* An empty function has an entry too, which starts where the next one does. */
	for (int tries = 0; after && tries < 4; tries++) {
		uint64_t place = table->entry_origin + (uint64_t)table->rows.items[--after].entry;

		if (!read_entry(table, place - table->address, entry))
			return false;
		if (!entry->size)
			continue;
		/* Callers keep the extent, so one that is too long must not reach over the next. */
		if (next)
			entry->size = MIN(entry->size, table->start_origin + (uint64_t)next->start -
							       entry->start);
		return address - entry->start < entry->size;
	}
	return false;
}
