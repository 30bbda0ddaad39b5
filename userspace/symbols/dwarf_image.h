// SPDX-License-Identifier: GPL-2.0-only
/*
 * A file's DWARF as libdw sees it: a copy in memory. Given the file, libdw would read and unpack
 * every debug section, and open other files by path. The copy has only the sections that naming
 * needs, and the largest of them, unless compressed, read as zeros until a part is fetched.
 */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"

/* NULL if the file has no usable DWARF. The file must outlive the image. */
struct dwarf_image *dwarf_image_create(const struct elf_file *file);
void dwarf_image_destroy(struct dwarf_image *image);

Dwarf *dwarf_image_handle(const struct dwarf_image *image);

/*
 * Each unit's first entry is always there. These fetch the whole unit that holds an entry, and a
 * string that libdw returned. Pointers into other images are ignored.
 */
void dwarf_image_fetch_unit(struct dwarf_image *image, const Dwarf_Die *entry);
void dwarf_image_fetch_string(struct dwarf_image *image, const char *string);

/*
 * libdw frees a line table only with its handle. This gives a unit's first entry under a handle of
 * its own, from which to read its lines. End it even after a failure.
 */
bool dwarf_image_begin_lines(struct dwarf_image *image, Dwarf_Die *unit, Dwarf_Die *copy);
void dwarf_image_end_lines(struct dwarf_image *image);
