// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_image.h"

#include <dwarf.h>
#include <sys/mman.h>

#include "base/text.h"
#include "binary/cursor.h"
#include "binary/debug_section.h"
#include "symbols/dwarf_units.h"
#include "symbols/line_program.h"

enum { PAGE_BYTES = 4096, FIRST_ENTRY_BYTES = 512, MAX_NAME = 32 };

enum {
	INFO,
	STRINGS,
	LINES,
	ABBREVIATIONS,
	UNIT_RANGES,
	LINE_STRINGS,
	ADDRESSES,
	STRING_OFFSETS,
	RANGES,
	RANGE_LISTS
};
static const char *const section_names[] = {
	"info",	    "str",  "line",	   "abbrev", "aranges",
	"line_str", "addr", "str_offsets", "ranges", "rnglists"
};
enum { SECTIONS = ARRAY_SIZE(section_names) };

struct section {
	struct debug_section stored;
	uint64_t size;
	uint8_t *data;
	bool *has_page; /* NULL if the whole section is in memory */
};

struct unit {
	uint64_t offset, size;
	bool is_fetched;
};

/* The image starts with one of these for each handle, a page each. The sections follow. */
struct image_header {
	Elf64_Ehdr file;
	Elf64_Shdr sections[2 + SECTIONS];
	char names[1 + SECTIONS][MAX_NAME];
};

enum { HANDLE_WHOLE, HANDLE_ONE_UNIT, HANDLES };

struct handle {
	Elf *elf;
	Dwarf *dwarf;
};

struct dwarf_image {
	const struct elf_file *file;
	struct section sections[SECTIONS];
	VEC(struct unit) units;
	uint8_t *memory;
	size_t size;
	struct handle handles[HANDLES];
};

static uint64_t pages_for(uint64_t size)
{
	return (size + PAGE_BYTES - 1) / PAGE_BYTES;
}

static struct section section_at(struct debug_section stored)
{
	return (struct section){ .stored = stored, .size = stored.size };
}

/* What cannot be read stays zeros, which libdw takes for the end of the data. */
static void fetch(const struct dwarf_image *image, const struct section *section, uint64_t offset,
		  uint64_t size)
{
	if (!section->has_page || offset >= section->size || size > MAX_PIECE_BYTES)
		return;

	uint64_t end = pages_for(size < section->size - offset ? offset + size : section->size);

	for (uint64_t page = offset / PAGE_BYTES; page < end; page++) {
		uint64_t from = page * PAGE_BYTES;

		while (page < end && !section->has_page[page])
			section->has_page[page++] = true;

		uint64_t to = MIN(page * PAGE_BYTES, section->size);

		if (to > from)
			elf_file_read_offset(image->file, section->stored.offset + from,
					     section->data + from, to - from);
	}
}

/* Units and line programs start with their length. Returns the whole size, or 0 at the end. */
static uint64_t fetch_length(const struct dwarf_image *image, const struct section *section,
			     uint64_t offset)
{
	size_t offset_size;

	if (offset >= section->size || section->size - offset < 12)
		return 0;
	fetch(image, section, offset, FIRST_ENTRY_BYTES);

	struct cursor rest = { section->data + offset, section->data + section->size, false };
	struct cursor body = cursor_entry(&rest, &offset_size);

	if (body.has_overrun || !cursor_left(&body))
		return 0;
	return (uint64_t)(body.end - section->data) - offset;
}

static void fetch_header(void *context, uint64_t offset)
{
	const struct dwarf_image *image = context;

	fetch(image, &image->sections[INFO], offset, FIRST_ENTRY_BYTES);
}

/* A section that cannot be unpacked counts as missing. */
static void fill_sections(struct dwarf_image *image)
{
	for (size_t i = 0; i < SECTIONS; i++) {
		struct section *section = &image->sections[i];

		if (!section->stored.size)
			continue;
		if (section->stored.compression == COMPRESSION_NONE)
			section->has_page = alloc_zeroed(pages_for(section->size), sizeof(bool));
		else if (!debug_section_read(image->file, &section->stored, section->data))
			section->size = 0;
		if (i > LINES)
			fetch(image, section, 0, section->size);
	}

	struct unit_section info = { image->sections[INFO].data,
				     image->sections[INFO].size,
				     image->sections[ABBREVIATIONS].size,
				     fetch_header,
				     image,
				     0 };

	for (uint64_t at = 0, size; (size = dwarf_units_mend(&info, at)); at += size)
		vec_push(&image->units, (struct unit){ at, size, false });
}

/* At least one zero byte follows each section, so that a string always ends. */
static bool lay_out(struct dwarf_image *image)
{
	uint64_t offsets[SECTIONS];

	image->size = (size_t)HANDLES * PAGE_BYTES;
	for (size_t i = 0; i < SECTIONS; i++) {
		offsets[i] = image->size;
		image->size += pages_for(image->sections[i].size + 1) * PAGE_BYTES;
	}

	void *memory = mmap(NULL, image->size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	madvise(memory, image->size, MADV_NOHUGEPAGE);
	image->memory = memory;
	for (size_t i = 0; i < SECTIONS; i++)
		image->sections[i].data = image->memory + offsets[i];
	fill_sections(image);
	return true;
}

/* Shows libdw an ELF file whose .debug_info is the given range of ours. */
static Dwarf *open_handle(struct dwarf_image *image, size_t which, uint64_t offset, uint64_t size)
{
	uint8_t *start = image->memory + which * PAGE_BYTES;
	struct handle *handle = &image->handles[which];
	struct image_header header = {
		.file = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
				       EV_CURRENT },
			  .e_type = ET_DYN,
			  .e_version = EV_CURRENT,
			  .e_shoff = offsetof(struct image_header, sections),
			  .e_ehsize = sizeof(Elf64_Ehdr),
			  .e_shentsize = sizeof(Elf64_Shdr),
			  .e_shnum = ARRAY_SIZE(header.sections),
			  .e_shstrndx = 1 },
		.sections[1] = { .sh_type = SHT_STRTAB,
				 .sh_offset = offsetof(struct image_header, names),
				 .sh_size = sizeof(header.names) },
	};

	for (size_t i = 0; i < SECTIONS; i++) {
		const struct section *section = &image->sections[i];

		stpcpy(stpcpy(header.names[1 + i], ".debug_"), section_names[i]);
		header.sections[2 + i] =
			(Elf64_Shdr){ .sh_name = (uint32_t)(1 + i) * MAX_NAME,
				      .sh_type = section->size ? SHT_PROGBITS : SHT_NOBITS,
				      .sh_offset = (uint64_t)(section->data - start),
				      .sh_size = section->size };
	}
	header.sections[2 + INFO].sh_offset += offset;
	header.sections[2 + INFO].sh_size = size;
	memcpy(start, &header, sizeof(header));
	handle->elf = elf_memory((char *)start, image->size - which * PAGE_BYTES);
	handle->dwarf = handle->elf ? dwarf_begin_elf(handle->elf, DWARF_C_READ, NULL) : NULL;
	return handle->dwarf;
}

static void close_handle(struct handle *handle)
{
	dwarf_end(handle->dwarf);
	elf_end(handle->elf);
	*handle = (struct handle){ 0 };
}

struct dwarf_image *dwarf_image_create(const struct elf_file *file)
{
	struct dwarf_image *image = alloc_zeroed(1, sizeof(*image));

	image->file = file;
	for (size_t i = 0; i < SECTIONS; i++)
		image->sections[i] = section_at(debug_section_find(file, section_names[i]));
	if (lay_out(image) && open_handle(image, HANDLE_WHOLE, 0, image->sections[INFO].size))
		return image;
	dwarf_image_destroy(image);
	return NULL;
}

/* In a package, narrows the sections to one unit's share. Returns whether it is there. */
static bool narrow_to_unit(struct dwarf_image *image, const struct elf_section *stored, uint64_t id)
{
	enum { VERSION, COLUMNS, ROWS, SLOTS, HEADER_WORDS, MAX_COLUMNS = 16 };
	uint32_t *words = elf_file_load(image->file, stored->offset, stored->size);
	bool has_header = words && stored->size >= HEADER_WORDS * sizeof(*words) &&
			  words[COLUMNS] <= MAX_COLUMNS;
	uint64_t columns = has_header ? words[COLUMNS] : 0, rows = has_header ? words[ROWS] : 0;
	uint64_t slots = has_header ? words[SLOTS] : 0, table = HEADER_WORDS + 3 * slots, row = 0;

	if ((table + (1 + 2 * rows) * columns) * sizeof(*words) > stored->size)
		slots = 0;
	for (uint64_t slot = 0; slot < slots; slot++)
		if (!memcmp(&words[HEADER_WORDS + 2 * slot], &id, sizeof(id)))
			row = words[HEADER_WORDS + 2 * slots + slot];
	for (uint64_t column = 0; row && row <= rows && column < columns; column++) {
		const uint32_t *cell = &words[table + row * columns + column];
		uint32_t kind = words[table + column], size = cell[rows * columns];
		size_t which = kind == 1			? INFO :
			       kind == 3			? ABBREVIATIONS :
			       kind == 6			? STRING_OFFSETS :
			       kind == 8 && words[VERSION] >= 5 ? RANGE_LISTS :
								  LINES;
		struct section *section = &image->sections[which];

		if (section->stored.compression == COMPRESSION_NONE &&
		    (uint64_t)*cell + size <= section->size)
			*section = section_at((struct debug_section){
				COMPRESSION_NONE, section->stored.offset + *cell, size, size });
		else
			*section = (struct section){ 0 };
	}
	free(words);
	return row && row <= rows;
}

/*
 * A split unit's addresses are in the binary, from a base that only its skeleton has. With the
 * tables copied from that base on, libdw reads the unit as an ordinary one.
 */
struct dwarf_image *dwarf_image_create_split(const struct elf_file *file,
					     const struct split_unit *unit)
{
	const struct elf_section *index = elf_file_section(file, ".debug_cu_index");
	const uint64_t bases[SECTIONS] = {
		[ADDRESSES] = unit->address_base, [RANGES] = unit->range_base
	};
	const size_t borrowed[] = { ADDRESSES, RANGES };
	struct dwarf_image *image = alloc_zeroed(1, sizeof(*image));
	struct section *sections = image->sections;

	image->file = file;
	for (size_t i = 0; i < SECTIONS; i++)
		if (i != LINES && i != ADDRESSES && i != RANGES)
			sections[i] = section_at(debug_section_find(
				file, text_format("%s.dwo", section_names[i]).text));

	bool is_there = (!index || narrow_to_unit(image, index, unit->id)) &&
			sections[INFO].size <= MAX_PIECE_BYTES / 8;

	/* Nothing says where a unit's share ends, but each entry of it takes some of the unit. */
	for (size_t i = 0; i < ARRAY_SIZE(borrowed); i++) {
		uint64_t size = unit->binary->sections[borrowed[i]].size;

		sections[borrowed[i]].size = MIN(size - MIN(bases[borrowed[i]], size),
						 8 * sections[INFO].size + PAGE_BYTES);
	}
	if (!is_there || !lay_out(image)) {
		dwarf_image_destroy(image);
		return NULL;
	}
	for (size_t i = 0; i < ARRAY_SIZE(borrowed); i++)
		if (sections[borrowed[i]].size)
			memcpy(sections[borrowed[i]].data,
			       unit->binary->sections[borrowed[i]].data + bases[borrowed[i]],
			       sections[borrowed[i]].size);
	fetch(image, &sections[INFO], 0, sections[INFO].size);
	if (!unit->keeps_file) {
		fetch(image, &sections[STRINGS], 0, sections[STRINGS].size);
		free(sections[STRINGS].has_page);
		sections[STRINGS].has_page = NULL;
	}
	if (open_handle(image, HANDLE_WHOLE, 0, sections[INFO].size))
		return image;
	dwarf_image_destroy(image);
	return NULL;
}

void dwarf_image_destroy(struct dwarf_image *image)
{
	if (!image)
		return;
	close_handle(&image->handles[HANDLE_WHOLE]);
	if (image->memory)
		munmap(image->memory, image->size);
	for (size_t i = 0; i < SECTIONS; i++)
		free(image->sections[i].has_page);
	vec_free(&image->units);
	free(image);
}

Dwarf *dwarf_image_handle(const struct dwarf_image *image)
{
	return image->handles[HANDLE_WHOLE].dwarf;
}

void dwarf_image_fetch_unit(struct dwarf_image *image, const Dwarf_Die *entry)
{
	const struct section *info = &image->sections[INFO];
	uint64_t offset = (uintptr_t)entry->addr - (uintptr_t)info->data;
	size_t after = offset < info->size ? vec_count_up_to(&image->units, offset, offset) : 0;
	struct unit *unit = after ? &image->units.items[after - 1] : NULL;

	if (unit && !unit->is_fetched) {
		unit->is_fetched = true;
		fetch(image, info, unit->offset, unit->size);
	}
}

void dwarf_image_fetch_string(struct dwarf_image *image, const char *string)
{
	const struct section *strings = &image->sections[STRINGS];

	for (uint64_t at = (uintptr_t)string - (uintptr_t)strings->data; at < strings->size;) {
		size_t rest_of_page = PAGE_BYTES - at % PAGE_BYTES;

		fetch(image, strings, at, 1);
		if (memchr(strings->data + at, 0, rest_of_page))
			break;
		at += rest_of_page;
	}
}

bool dwarf_image_begin_lines(struct dwarf_image *image, Dwarf_Die *unit, Dwarf_Die *copy)
{
	const struct section *lines = &image->sections[LINES];
	uint64_t header_size = dwarf_cuoffset(unit), start = dwarf_dieoffset(unit) - header_size;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return false;

	uint64_t size = fetch_length(image, lines, offset);

	fetch(image, lines, offset, size);
	if (size)
		line_program_drop_dead(lines->data + offset, size, image->file);

	Dwarf *dwarf = open_handle(image, HANDLE_ONE_UNIT, start,
				   fetch_length(image, &image->sections[INFO], start));

	if (!dwarf)
		return false;
	dwarf_setalt(dwarf, dwarf_getalt(dwarf_image_handle(image)));
	return dwarf_offdie(dwarf, header_size, copy);
}

void dwarf_image_end_lines(struct dwarf_image *image)
{
	close_handle(&image->handles[HANDLE_ONE_UNIT]);
}
