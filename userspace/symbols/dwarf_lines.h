// SPDX-License-Identifier: GPL-2.0-only
/* One unit's line table, in a fifth of the memory that libdw would keep it in. */
#pragma once

#include "base/hash.h"
#include "binary/source_location.h"
#include "symbols/dwarf_image.h"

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

/* These two give a file and a line, and leave the function to the caller. */
struct source_location dwarf_lines_find(const struct dwarf_lines *lines, uint64_t address);
/* Looks up a file by its number in the table, as DW_AT_call_file gives it. */
struct source_location dwarf_lines_file_line(const struct dwarf_lines *lines, uint64_t file,
					     uint64_t line);
