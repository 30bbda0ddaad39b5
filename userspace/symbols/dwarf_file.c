// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_file.h"

#include <dwarf.h>

#include "base/text.h"
#include "symbols/dwarf_entry.h"

/* A sparse file can be of any size at no cost, so the search for a sound unit needs a limit. */
enum { SMALLEST_UNIT = 12, FIRST_ENTRY_BYTES = 1024, MAX_SEARCHED_BYTES = 16 << 20 };
/* Real files have less than one such thing for each of their bytes, even when they are packed. */
enum { LEAST_BUDGET = 1 << 20, MOST_BUDGET = 64 << 20 };

struct dwarf_file *dwarf_file_create(const struct elf_file *elf, const char *suffix)
{
	static const char *const names[SECTIONS] = { "info",	 "abbrev", "str",  "str_offsets",
						     "rnglists", "ranges", "addr", "line",
						     "line_str", "aranges" };
	struct dwarf_file *file = alloc_zeroed(1, sizeof(*file));

	file->elf = elf;
	file->budget = (int64_t)MIN(LEAST_BUDGET + elf->size, MOST_BUDGET);
	for (size_t i = 0; i < SECTIONS; i++)
		file->sections[i] =
			lazy_section_find_debug(elf, text_format("%s%s", names[i], suffix).text);
	return file;
}

void dwarf_file_destroy(struct dwarf_file *file)
{
	if (!file)
		return;
	for (size_t i = 0; i < SECTIONS; i++)
		lazy_section_deinit(&file->sections[i]);
	map_for_each(slot, &file->abbreviations)
		map_deinit(&((struct abbreviations *)slot->pointer)->by_code);
	map_deinit(&file->abbreviations);
	map_deinit(&file->units);
	vec_free(&file->extents);
	arena_deinit(&file->arena);
	free(file);
}

void dwarf_file_detach(struct dwarf_file *file)
{
	for (size_t i = 0; i < SECTIONS; i++) {
		if (i < SPLIT_SECTIONS)
			lazy_section_read(&file->sections[i], 0, MAX_PIECE_BYTES);
		file->sections[i].file = NULL;
	}
	file->elf = NULL;
}

bool dwarf_file_has_code_at(struct dwarf_file *file, uint64_t address)
{
	if (!file->last_code || address - file->last_code->address >= file->last_code->size)
		file->last_code = elf_file_section_at(file->elf, address);
	return file->last_code && file->last_code->flags & SHF_EXECINSTR;
}

/* Returns the unit's size, or 0 unless it fits and its header is sound. */
static uint64_t read_header(struct dwarf_file *file, uint64_t offset, struct dwarf_unit *unit,
			    uint64_t *abbreviations)
{
	struct lazy_section *info = &file->sections[SECTION_INFO];
	struct cursor rest = lazy_section_read(info, offset, FIRST_ENTRY_BYTES);
	size_t offset_size;

	if (rest.has_overrun)
		return 0;
	unit->start = rest.at;
	rest.end = info->bytes + info->size;

	struct cursor header = cursor_entry(&rest, &offset_size);
	uint64_t version = cursor_number(&header, 2);
	uint64_t type = version == 5 ? cursor_number(&header, 1) : DW_UT_compile;
	uint64_t address_size = version == 5 ? cursor_number(&header, 1) : 0;

	*abbreviations = cursor_number(&header, offset_size);
	if (version < 5)
		address_size = cursor_number(&header, 1);
	if (type == DW_UT_skeleton || type == DW_UT_split_compile)
		unit->id = cursor_number(&header, sizeof(unit->id));
	else if (type == DW_UT_type || type == DW_UT_split_type)
		cursor_skip(&header, sizeof(unit->id) + offset_size);
	unit->root = header.at;
	unit->end = header.end;
	unit->version = (uint8_t)version;
	unit->offset_size = (uint8_t)offset_size;
	unit->address_size = (uint8_t)address_size;
	if (header.has_overrun || version < 2 || version > 5 || !type || type > DW_UT_split_type ||
	    (address_size != 4 && address_size != 8) ||
	    *abbreviations >= file->sections[SECTION_ABBREVIATIONS].size)
		return 0;
	return (uint64_t)(unit->end - unit->start);
}

static uint64_t sound_size(struct dwarf_file *file, uint64_t offset)
{
	struct dwarf_unit unit;
	uint64_t abbreviations;

	return read_header(file, offset, &unit, &abbreviations);
}

static bool has_room_for_unit(const struct dwarf_file *file, uint64_t offset)
{
	return offset + SMALLEST_UNIT <= file->sections[SECTION_INFO].size;
}

/* Whether so many sound units follow each other from there, or as many as reach the end. */
static bool leads_on(struct dwarf_file *file, uint64_t offset, int count)
{
	for (uint64_t size; count-- && has_room_for_unit(file, offset); offset += size)
		if (!(size = sound_size(file, offset)))
			return false;
	return true;
}

/* Units lie back to back. A length is believed only if it leads to another unit. */
void dwarf_file_list_units(struct dwarf_file *file)
{
	uint64_t searched = 0;

	for (uint64_t at = 0, room; !file->is_listed && has_room_for_unit(file, at); at += room) {
		uint64_t size = sound_size(file, at);

		room = size;
		if (!size || !leads_on(file, at + size, 1)) {
			/* Either this unit is damaged, or the next one. */
			for (room = SMALLEST_UNIT;
			     !file->is_listed && !leads_on(file, at + room, 2); room++)
				file->is_listed = ++searched > MAX_SEARCHED_BYTES;
			if (size + SMALLEST_UNIT > room && !file->is_listed)
				continue;
		}
		if (size)
			vec_push(&file->extents, (struct unit_extent){ at, size });
	}
	file->is_listed = true;
}

static struct abbreviations *find_abbreviations(struct dwarf_file *file, uint64_t offset)
{
	struct abbreviations *table = map_get_pointer(&file->abbreviations, offset);

	if (!table) {
		table = arena_copy(&file->arena, &(struct abbreviations){ .next = offset },
				   sizeof(*table));
		map_put_pointer(&file->abbreviations, offset, table);
	}
	return table;
}

struct dwarf_unit *dwarf_file_unit(struct dwarf_file *file, uint64_t offset,
				   uint64_t abbreviations_base)
{
	struct dwarf_unit *unit = map_get_pointer(&file->units, offset), found = { .file = file };
	struct dwarf_entry root;
	uint64_t abbreviations;

	if (unit || !read_header(file, offset, &found, &abbreviations))
		return unit;
	unit = arena_copy(&file->arena, &found, sizeof(found));
	unit->skeleton = unit;
	unit->abbreviations = find_abbreviations(file, abbreviations_base + abbreviations);
	map_put_pointer(&file->units, offset, unit);
	dwarf_entry_read(unit, unit->root, &root);
	unit->id = dwarf_entry_number(&root, ATTRIBUTE_SPLIT_ID, unit->id);
	unit->bases[SECTION_ADDRESSES] = dwarf_entry_number(&root, ATTRIBUTE_ADDRESS_BASE, 0);
	unit->bases[SECTION_STRING_OFFSETS] = dwarf_entry_number(&root, ATTRIBUTE_STRING_BASE, 0);
	unit->bases[SECTION_RANGE_LISTS] = dwarf_entry_number(&root, ATTRIBUTE_LIST_BASE, 0);
	unit->low_address = dwarf_entry_address(&root, ATTRIBUTE_LOW);
	return unit;
}

void dwarf_unit_load(struct dwarf_unit *unit)
{
	struct lazy_section *info = &unit->file->sections[SECTION_INFO];

	if (!unit->is_loaded)
		lazy_section_read(info, (uint64_t)(unit->start - info->bytes),
				  (uint64_t)(unit->end - unit->start));
	unit->is_loaded = true;
}

struct dwarf_unit *dwarf_file_unit_around(struct dwarf_file *file, uint64_t offset)
{
	dwarf_file_list_units(file);

	size_t after = vec_count_up_to(&file->extents, offset, offset);
	const struct unit_extent *extent = after ? &file->extents.items[after - 1] : NULL;
	struct dwarf_unit *unit = extent && offset - extent->offset < extent->size ?
					  dwarf_file_unit(file, extent->offset, 0) :
					  NULL;

	if (unit)
		dwarf_unit_load(unit);
	return unit;
}
