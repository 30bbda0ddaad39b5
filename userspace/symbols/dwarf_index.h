// SPDX-License-Identifier: GPL-2.0-only
/* Lines and inlined functions from DWARF. Each unit and function is indexed when first needed. */
#pragma once

#include "binary/elf_file.h"
#include "symbols/dwarf_split.h"
#include "symbols/resolver.h"

/* The arguments must outlive it; `shared` is dwz's file or NULL. */
struct dwarf_index *dwarf_index_create(const struct elf_file *file, const struct elf_file *shared,
				       struct dwarf_split *split);
void dwarf_index_destroy(struct dwarf_index *index);

/*
 * Gives the locations of an address, whose texts last as long as the index. `function` names the
 * outermost one. If it is NULL, DWARF's name and offset are used; without those, nothing is given.
 */
void dwarf_index_name(struct dwarf_index *index, uint64_t address, const char *function,
		      struct resolved *resolved);
/* The name that the debug data has for the function at an address, or NULL. */
const char *dwarf_index_function(struct dwarf_index *index, uint64_t address);
