// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the part of a unit that -gsplit-dwarf has left in a .dwo or object file, or in a package.
 */
#pragma once

#include "binary/debug_file.h"
#include "symbols/dwarf_names.h"

struct dwarf_split {
	struct debug_search search;
	char *path;		/* the binary's */
	const char *debug_path; /* its debug file's, or NULL */
	struct elf_file *package;
	bool tried_package;
};

void dwarf_split_deinit(struct dwarf_split *split);

/*
 * For a skeleton unit in names->image. Returns an image that lasts no longer than `split`, and sets
 * the unit's first entry in that. NULL if the unit is whole, or its other part is not found.
 */
struct dwarf_image *dwarf_split_find(struct dwarf_split *split, struct dwarf_names *names,
				     Dwarf_Die *skeleton, Dwarf_Die *contents);
