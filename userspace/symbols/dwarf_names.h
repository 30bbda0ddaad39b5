// SPDX-License-Identifier: GPL-2.0-only
/* What DWARF calls a function. */
#pragma once

#include "base/hash.h"
#include "symbols/dwarf_image.h"

/* Starts zeroed but for the images, which the user owns. */
struct dwarf_names {
	struct dwarf_image *image;
	struct dwarf_image *shared; /* dwz's file, or NULL */
	struct map known;	    /* by the entry that has the name */
	struct arena arena;
};

void dwarf_names_deinit(struct dwarf_names *names);

/* One of the entry's own attributes, or NULL. */
const char *dwarf_names_string(struct dwarf_names *names, Dwarf_Die *entry, unsigned int attribute);
/* Demangled and qualified; empty if it has none. It lasts as long as `names`. */
const char *dwarf_names_function(struct dwarf_names *names, Dwarf_Die entry, bool is_c);
