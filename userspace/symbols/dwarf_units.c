// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_units.h"

#include <dwarf.h>

#include "binary/cursor.h"

/* A sparse file can be of any size at no cost, so the search for a sound unit needs a limit. */
enum { SMALLEST_UNIT = 12, MAX_SEARCHED_BYTES = 16 << 20 };

/* 0 unless the unit fits and libdw can read its header. */
static uint64_t sound_size(const struct unit_section *section, uint64_t offset)
{
	struct cursor rest = { section->bytes + offset, section->bytes + section->size, false };
	size_t offset_size;

	section->fetch(section->context, offset);

	struct cursor unit = cursor_entry(&rest, &offset_size);
	uint64_t size = (uint64_t)(unit.end - section->bytes) - offset;
	uint64_t version = cursor_number(&unit, 2);
	uint64_t type = version == 5 ? cursor_number(&unit, 1) : DW_UT_compile;
	uint64_t address_size = version == 5 ? cursor_number(&unit, 1) : 0;
	uint64_t abbreviations = cursor_number(&unit, offset_size);

	if (version < 5)
		address_size = cursor_number(&unit, 1);
	if (type == DW_UT_type || type == DW_UT_split_type) {
		cursor_skip(&unit, sizeof(uint64_t));
		if (cursor_number(&unit, offset_size) >= size)
			return 0;
	}
	if (unit.has_overrun || version < 2 || version > 5 || !type || type > DW_UT_split_type)
		return 0;
	return (address_size == 4 || address_size == 8) &&
			       abbreviations < section->abbreviations_size ?
		       size :
		       0;
}

/* Whether so many sound units follow each other from there, or as many as reach the end. */
static bool leads_on(const struct unit_section *section, uint64_t offset, int count)
{
	for (uint64_t size; count-- && section->size - offset >= SMALLEST_UNIT; offset += size)
		if (!(size = sound_size(section, offset)))
			return false;
	return true;
}

uint64_t dwarf_units_mend(struct unit_section *section, uint64_t offset)
{
	if (section->size - offset < SMALLEST_UNIT)
		return 0;

	uint64_t size = sound_size(section, offset), room = SMALLEST_UNIT;

	if (size && leads_on(section, offset + size, 1))
		return size;
	/* Either this unit is damaged, or the next one. */
	for (; !leads_on(section, offset + room, 2); room++)
		if (++section->searched > MAX_SEARCHED_BYTES)
			return size;
	if (size && size + SMALLEST_UNIT <= room)
		return size;

	/* Version 4, with 8-byte addresses and no entry. */
	const uint32_t empty[] = { (uint32_t)room - 4, 4, 8 << 16 };

	memcpy(section->bytes + offset, empty, sizeof(empty));
	return room;
}
