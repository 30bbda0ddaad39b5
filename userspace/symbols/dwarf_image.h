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
 * Each unit's first entry is always there. These fetch the whole unit that holds an entry, a string
 * that libdw returned, and a line program. Pointers into other images are ignored.
 */
void dwarf_image_fetch_unit(struct dwarf_image *image, const Dwarf_Die *entry);
void dwarf_image_fetch_string(struct dwarf_image *image, const char *string);
void dwarf_image_fetch_lines(struct dwarf_image *image, uint64_t offset);
