// SPDX-License-Identifier: GPL-2.0-only
/* What DWARF calls a function. */
#pragma once

#include "symbols/dwarf_entry.h"

/* Start from a zeroed one. */
struct dwarf_names {
	struct map known; /* by the address of the entry that declares them */
	struct arena arena;
};

void dwarf_names_deinit(struct dwarf_names *names);

/* For the entry at `start`. Demangled and qualified, or empty. It lasts as long as `names`. */
const char *dwarf_names_function(struct dwarf_names *names, struct dwarf_unit *unit,
				 const uint8_t *start, bool is_c);
/* Where that function is declared, or 0. */
uint64_t dwarf_names_declared_line(struct dwarf_unit *unit, const uint8_t *start);
