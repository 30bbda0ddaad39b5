// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_image.h"

#include <dwarf.h>
#include <libdeflate.h>
#include <stdio.h>
#include <sys/mman.h>
#include <zstd.h>

enum { PAGE_BYTES = 4096, FIRST_ENTRY_BYTES = 512, MAX_NAME = 32, COMPRESSED_BY_ZSTD = 2 };

/* What is read or unpacked in one piece may claim any size at little cost to the file's maker. */
#define MAX_PIECE_BYTES (UINT64_C(1) << 30)
#define MAX_SECTION_BYTES (UINT64_C(1) << 36)

enum { INFO, STRINGS, LINES, FIRST_READ_WHOLE };
static const char *const part_names[] = { "info",     "str",  "line",	     "abbrev", "aranges",
					  "line_str", "addr", "str_offsets", "ranges", "rnglists" };
enum { PARTS = ARRAY_SIZE(part_names) };

enum packing { PACKING_NONE, PACKING_ZLIB, PACKING_ZSTD };

struct part {
	enum packing packing;
	uint64_t offset, stored_size; /* in the file */
	uint64_t size;
	uint8_t *data;
	bool *has_page; /* NULL if all are there */
};

struct unit {
	uint64_t offset, size;
	bool is_fetched;
};

/* The copy starts with two of these, a page each. Each part follows on pages of its own. */
struct image_header {
	Elf64_Ehdr file;
	Elf64_Shdr sections[2 + PARTS];
	char names[1 + PARTS][MAX_NAME];
};

enum { VIEW_WHOLE, VIEW_ONE_UNIT, VIEWS };

struct view {
	Elf *elf;
	Dwarf *dwarf;
};

struct dwarf_image {
	const struct elf_file *file;
	struct part parts[PARTS];
	VEC(struct unit) units;
	uint8_t *memory;
	size_t size;
	struct view views[VIEWS];
};

static uint64_t pages_for(uint64_t size)
{
	return (size + PAGE_BYTES - 1) / PAGE_BYTES;
}

/* Leaves the size 0 if the section is missing or makes no sense. */
static void locate_part(const struct elf_file *file, const char *suffix, struct part *part)
{
	char name[MAX_NAME];
	uint8_t header[sizeof(Elf64_Chdr)] = { 0 };
	size_t header_size = 0;
	uint64_t size = 0;

	snprintf(name, sizeof(name), ".debug_%s", suffix);

	const struct elf_section *section = elf_file_section(file, name);
	bool is_old_style = !section;

	snprintf(name, sizeof(name), ".zdebug_%s", suffix);
	if (!section && !(section = elf_file_section(file, name)))
		return;
	if (is_old_style) { /* "ZLIB" and a big-endian size */
		header_size = 12;
		elf_file_read_offset(file, section->offset, header, header_size);
		memcpy(&size, header + 4, sizeof(size));
		size = be64toh(size);
		part->packing = PACKING_ZLIB;
	} else if (section->flags & SHF_COMPRESSED) {
		size_t word = file->is_32bit ? 4 : 8; /* a type, a size and an alignment */

		header_size = 3 * word;
		elf_file_read_offset(file, section->offset, header, header_size);
		memcpy(&size, header + word, word);
		part->packing = header[0] == COMPRESSED_BY_ZSTD ? PACKING_ZSTD : PACKING_ZLIB;
	} else {
		size = section->size;
	}
	if (section->size <= header_size || section->size > file->size ||
	    size > (part->packing == PACKING_NONE ? MAX_SECTION_BYTES : MAX_PIECE_BYTES))
		return;
	part->offset = section->offset + header_size;
	part->stored_size = section->size - header_size;
	part->size = size;
}

static bool inflate_part(const uint8_t *packed, struct part *part)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool whole = inflater && !libdeflate_zlib_decompress(inflater, packed, part->stored_size,
							     part->data, part->size, NULL);

	libdeflate_free_decompressor(inflater);
	return whole;
}

static bool unpack_part(const struct elf_file *file, struct part *part)
{
	uint8_t *packed = elf_file_load(file, part->offset, part->stored_size);
	bool whole;

	if (!packed)
		return false;
	if (part->packing == PACKING_ZSTD)
		whole = ZSTD_decompress(part->data, part->size, packed, part->stored_size) ==
			part->size;
	else
		whole = inflate_part(packed, part);
	free(packed);
	return whole;
}

/* What cannot be read stays zeros, which libdw takes for the end of the data. */
static void fetch(const struct dwarf_image *image, const struct part *part, uint64_t offset,
		  uint64_t size)
{
	if (!part->has_page || offset >= part->size || size > MAX_PIECE_BYTES)
		return;

	uint64_t end = pages_for(size < part->size - offset ? offset + size : part->size);

	for (uint64_t page = offset / PAGE_BYTES; page < end; page++) {
		uint64_t from = page * PAGE_BYTES;

		while (page < end && !part->has_page[page])
			part->has_page[page++] = true;

		uint64_t to = page * PAGE_BYTES < part->size ? page * PAGE_BYTES : part->size;

		if (to > from)
			elf_file_read_offset(image->file, part->offset + from, part->data + from,
					     to - from);
	}
}

/* Units and line programs start with their length. Returns the whole size, or 0 at the end. */
static uint64_t fetch_length(const struct dwarf_image *image, const struct part *part,
			     uint64_t offset)
{
	uint64_t length = 0, prefix = 4;

	if (offset >= part->size || part->size - offset < 12)
		return 0;
	fetch(image, part, offset, FIRST_ENTRY_BYTES);
	memcpy(&length, part->data + offset, 4);
	if (length == UINT32_MAX) {
		memcpy(&length, part->data + offset + 4, 8);
		prefix = 12;
	}
	return length && length <= part->size - offset - prefix ? prefix + length : 0;
}

static bool fill_parts(struct dwarf_image *image)
{
	for (size_t i = 0; i < PARTS; i++) {
		struct part *part = &image->parts[i];

		if (!part->size)
			continue;
		if (part->packing != PACKING_NONE) {
			if (!unpack_part(image->file, part))
				return false;
			continue;
		}
		part->has_page = alloc_zeroed(pages_for(part->size), sizeof(bool));
		if (i >= FIRST_READ_WHOLE)
			fetch(image, part, 0, part->size);
	}

	const struct part *info = &image->parts[INFO];

	for (uint64_t at = 0, size; info->has_page && (size = fetch_length(image, info, at));
	     at += size)
		vec_push(&image->units, (struct unit){ at, size, false });
	return true;
}

/* A zero byte at least follows each part, so that a string always ends. */
static bool lay_out(struct dwarf_image *image)
{
	uint64_t offsets[PARTS];

	image->size = (size_t)VIEWS * PAGE_BYTES;
	for (size_t i = 0; i < PARTS; i++) {
		offsets[i] = image->size;
		image->size += pages_for(image->parts[i].size + 1) * PAGE_BYTES;
	}

	void *memory = mmap(NULL, image->size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED)
		return false;
	madvise(memory, image->size, MADV_NOHUGEPAGE);
	image->memory = memory;
	for (size_t i = 0; i < PARTS; i++)
		image->parts[i].data = image->memory + offsets[i];
	return true;
}

/* Shows libdw an ELF file whose .debug_info is the given stretch of ours. */
static Dwarf *open_view(struct dwarf_image *image, size_t which, uint64_t offset, uint64_t size)
{
	uint8_t *start = image->memory + which * PAGE_BYTES;
	struct view *view = &image->views[which];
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

	for (size_t i = 0; i < PARTS; i++) {
		const struct part *part = &image->parts[i];

		stpcpy(stpcpy(header.names[1 + i], ".debug_"), part_names[i]);
		header.sections[2 + i] =
			(Elf64_Shdr){ .sh_name = (uint32_t)(1 + i) * MAX_NAME,
				      .sh_type = part->size ? SHT_PROGBITS : SHT_NOBITS,
				      .sh_offset = (uint64_t)(part->data - start),
				      .sh_size = part->size };
	}
	header.sections[2 + INFO].sh_offset += offset;
	header.sections[2 + INFO].sh_size = size;
	memcpy(start, &header, sizeof(header));
	view->elf = elf_memory((char *)start, image->size - which * PAGE_BYTES);
	view->dwarf = view->elf ? dwarf_begin_elf(view->elf, DWARF_C_READ, NULL) : NULL;
	return view->dwarf;
}

static void close_view(struct view *view)
{
	dwarf_end(view->dwarf);
	elf_end(view->elf);
	*view = (struct view){ 0 };
}

struct dwarf_image *dwarf_image_create(const struct elf_file *file)
{
	struct dwarf_image *image = alloc_zeroed(1, sizeof(*image));

	image->file = file;
	for (size_t i = 0; i < PARTS; i++)
		locate_part(file, part_names[i], &image->parts[i]);
	if (lay_out(image) && fill_parts(image) &&
	    open_view(image, VIEW_WHOLE, 0, image->parts[INFO].size))
		return image;
	dwarf_image_destroy(image);
	return NULL;
}

void dwarf_image_destroy(struct dwarf_image *image)
{
	if (!image)
		return;
	close_view(&image->views[VIEW_WHOLE]);
	if (image->memory)
		munmap(image->memory, image->size);
	for (size_t i = 0; i < PARTS; i++)
		free(image->parts[i].has_page);
	vec_free(&image->units);
	free(image);
}

Dwarf *dwarf_image_handle(const struct dwarf_image *image)
{
	return image->views[VIEW_WHOLE].dwarf;
}

void dwarf_image_fetch_unit(struct dwarf_image *image, const Dwarf_Die *entry)
{
	const struct part *info = &image->parts[INFO];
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
	const struct part *strings = &image->parts[STRINGS];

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
	const struct part *lines = &image->parts[LINES];
	uint64_t header_size = dwarf_cuoffset(unit), start = dwarf_dieoffset(unit) - header_size;
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
		return false;
	fetch(image, lines, offset, fetch_length(image, lines, offset));

	Dwarf *dwarf = open_view(image, VIEW_ONE_UNIT, start,
				 fetch_length(image, &image->parts[INFO], start));

	if (!dwarf)
		return false;
	dwarf_setalt(dwarf, dwarf_getalt(dwarf_image_handle(image)));
	return dwarf_offdie(dwarf, header_size, copy);
}

void dwarf_image_end_lines(struct dwarf_image *image)
{
	close_view(&image->views[VIEW_ONE_UNIT]);
}
