// SPDX-License-Identifier: GPL-2.0-only
/* One unit's line table, in a fifth of the memory that libdw would keep it in. */
#pragma once

#include "base/hash.h"
#include "symbols/dwarf_image.h"

struct file_line {
	const char *file; /* empty if unknown */
	uint32_t line;
};

struct dwarf_lines {
	VEC(struct line_row) rows;
	VEC(const char *) files;
};

/*
 * The files' paths are kept in `paths`; relative ones are joined to `directory` unless that is
 * NULL. A table that cannot be read is empty.
 */
void dwarf_lines_init(struct dwarf_lines *lines, struct dwarf_image *image, Dwarf_Die *unit,
		      const char *directory, struct interner *paths);
void dwarf_lines_deinit(struct dwarf_lines *lines);

struct file_line dwarf_lines_find(const struct dwarf_lines *lines, uint64_t address);
/* Looks up a file by its number in the table, as DW_AT_call_file gives it. */
struct file_line dwarf_lines_file_line(const struct dwarf_lines *lines, uint64_t file,
				       uint64_t line);
