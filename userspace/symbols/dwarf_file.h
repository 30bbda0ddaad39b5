// SPDX-License-Identifier: GPL-2.0-only
/*
 * The DWARF of one file, and its units. Nothing is read before it is needed, and a damaged unit
 * hides no other.
 *
 * libdw reads and unpacks every section at once, sorts each line table that it is asked about, and
 * opens other files without the helper's rights or time limits. It is the tests' oracle.
 */
#pragma once

#include "base/hash.h"
#include "binary/lazy_section.h"

enum dwarf_section {
	SECTION_INFO,
	SECTION_ABBREVIATIONS,
	SECTION_STRINGS,
	SECTION_STRING_OFFSETS,
	SECTION_RANGE_LISTS,
	SPLIT_SECTIONS, /* those above are all that a .dwo file needs */
	SECTION_RANGES = SPLIT_SECTIONS,
	SECTION_ADDRESSES,
	SECTION_LINES,
	SECTION_LINE_STRINGS,
	SECTION_UNIT_RANGES,
	SECTIONS
};

struct unit_extent {
	uint64_t offset, size;
};

struct dwarf_file {
	const struct elf_file *elf;
	struct lazy_section sections[SECTIONS];
	struct dwarf_file *shared;	 /* dwz's, or NULL */
	VEC(struct unit_extent) extents; /* empty until dwarf_file_list_units() */

	/* Private. */
	bool is_listed;
	int64_t budget;
	const struct elf_section *last_code;
	struct map units, abbreviations; /* by their offsets */
	struct arena arena;
};

/* One table, as far as it has been needed. Many units may share it. */
struct abbreviations {
	uint64_t next; /* in the section */
	struct map by_code;
};

struct dwarf_unit {
	struct dwarf_file *file;
	const struct dwarf_unit *skeleton; /* which has its addresses: itself, unless it is split */
	const uint8_t *start, *root, *end; /* its header, its first entry, and what follows it */
	struct abbreviations *abbreviations;
	uint8_t version, offset_size, address_size;
	bool is_loaded;		  /* or else only its first entry is */
	uint64_t id;		  /* which a skeleton shares with its split unit; or 0 */
	uint64_t low_address;	  /* from which its lists of ranges count */
	uint64_t bases[SECTIONS]; /* where its share of a section begins */
};

/* A .dwo file's sections have a suffix. The ELF file must outlive this. */
struct dwarf_file *dwarf_file_create(const struct elf_file *elf, const char *suffix);
void dwarf_file_destroy(struct dwarf_file *file);
/* Reads all that a split unit needs, so that the ELF file may go. */
void dwarf_file_detach(struct dwarf_file *file);

/*
 * For each row, range or the like that is read. A small file can describe any number of them, by
 * packing or by using one part again and again. Once this is false, nothing more is read.
 */
static inline bool dwarf_file_spend(struct dwarf_file *file, int64_t count)
{
	return (file->budget -= count) >= 0;
}

/* Code that the linker discarded keeps its DWARF, at or near address 0. */
bool dwarf_file_has_code_at(struct dwarf_file *file, uint64_t address);
void dwarf_file_list_units(struct dwarf_file *file);

/* NULL unless a sound unit starts there. Only in a package do its abbreviations have a base. */
struct dwarf_unit *dwarf_file_unit(struct dwarf_file *file, uint64_t offset,
				   uint64_t abbreviations_base);
/* The unit that holds an offset, loaded; or NULL. */
struct dwarf_unit *dwarf_file_unit_around(struct dwarf_file *file, uint64_t offset);
void dwarf_unit_load(struct dwarf_unit *unit);
