// SPDX-License-Identifier: GPL-2.0-only
/*
 * Finds the part of a unit that -gsplit-dwarf has left in a .dwo or object file, or in a package.
 */
#pragma once

#include "binary/debug_file.h"
#include "symbols/dwarf_entry.h"

struct dwarf_split {
	struct debug_search search;
	char *path;		/* the binary's */
	const char *debug_path; /* its debug file's, or NULL */
	struct elf_file *package;

	/* Private. */
	bool tried_package;
	struct dwarf_file *packaged;
	struct lazy_section package_index;
	VEC(struct dwarf_file *) files; /* the others, which are read whole and closed */
};

void dwarf_split_deinit(struct dwarf_split *split);

/*
 * For a unit's first entry. Returns its other part, loaded, which lasts as long as `split`; or the
 * unit itself if it is whole, or if that part is not found.
 */
struct dwarf_unit *dwarf_split_find(struct dwarf_split *split, const struct dwarf_entry *root);
