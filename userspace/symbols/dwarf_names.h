// SPDX-License-Identifier: GPL-2.0-only
/* What DWARF calls a function. */
#pragma once

#include "base/hash.h"
#include "symbols/dwarf_image.h"

/* Start from a zeroed one and set the images, which stay the caller's. */
struct dwarf_names {
	struct dwarf_image *image;
	struct dwarf_image *shared; /* dwz's file, or NULL */
	struct dwarf_image *split;  /* of the unit that is being read, or NULL */
	struct map known;	    /* names, by the address of the entry that declares them */
	struct arena arena;
};

void dwarf_names_deinit(struct dwarf_names *names);

/* A number that the entry itself has, or `otherwise`. */
uint64_t dwarf_names_number(Dwarf_Die *entry, unsigned int attribute, uint64_t otherwise);
/* A string attribute of the entry itself, or NULL if that is missing or empty. */
const char *dwarf_names_string(struct dwarf_names *names, Dwarf_Die *entry, unsigned int attribute);
/* Demangled and qualified; empty if it has none. It lasts as long as `names`. */
const char *dwarf_names_function(struct dwarf_names *names, Dwarf_Die entry, bool is_c);
