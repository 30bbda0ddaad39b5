// SPDX-License-Identifier: GPL-2.0-only
/* One unit's line table. */
#pragma once

#include "binary/source_location.h"
#include "symbols/dwarf_entry.h"

struct line_files {
	VEC_FIELDS(struct line_file);
};

struct dwarf_lines {
	struct dwarf_unit unit; /* with the table's size of offsets */
	const char *directory;	/* the compiler's; or NULL */
	struct interner *paths;
	struct line_files folders, files;
	VEC(struct line_row) rows;
	struct ranges sequences; /* each owns a run of rows */
};

/* For a unit's first entry. The files' paths are kept in `paths`. What cannot be read is missing.
 */
void dwarf_lines_init(struct dwarf_lines *lines, const struct dwarf_entry *root,
		      struct interner *paths);
void dwarf_lines_deinit(struct dwarf_lines *lines);

/* These two give a file and a line, and leave the function to the caller. */
struct source_location dwarf_lines_find(struct dwarf_lines *lines, uint64_t address);
/* Looks up a file by its number in the table, as DW_AT_call_file gives it. */
struct source_location dwarf_lines_file_line(struct dwarf_lines *lines, uint64_t number,
					     uint64_t line);
