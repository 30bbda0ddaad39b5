// SPDX-License-Identifier: GPL-2.0-only
/*
 * Shows libdw an ELF image in memory in place of a file. The image has only the debug sections that
 * naming needs. The largest of them, unless compressed, read as zeros until a part is fetched.
 *
 * Given the file itself, libdw reads and unpacks every debug section. Naming 20 addresses in a C++
 * program with 250 MiB of DWARF then takes 334 MiB of memory instead of 128, and naming 200 in the
 * C library 308 million instructions instead of 202. Before version 0.189 it also cannot read
 * sections that are compressed with zstd.
 */
#pragma once

#include <elfutils/libdw.h>

#include "binary/elf_file.h"

/* NULL if the file has no usable DWARF. The file must outlive the image. */
struct dwarf_image *dwarf_image_create(const struct elf_file *file);

struct split_unit {
	const struct dwarf_image *binary; /* which has its skeleton */
	uint64_t id, address_base, range_base;
	bool keeps_file; /* the file will outlive the image, so its strings can wait */
};

/* For a .dwo file, an object file or a package. NULL if that has no such unit. */
struct dwarf_image *dwarf_image_create_split(const struct elf_file *file,
					     const struct split_unit *unit);
void dwarf_image_destroy(struct dwarf_image *image);

Dwarf *dwarf_image_handle(const struct dwarf_image *image);

/*
 * Each unit's first entry is read at the start. These read the whole unit that holds an entry, and
 * a string that libdw returned. Pointers into other images are ignored.
 */
void dwarf_image_fetch_unit(struct dwarf_image *image, const Dwarf_Die *entry);
void dwarf_image_fetch_string(struct dwarf_image *image, const char *string);

/*
 * libdw frees a line table only with its handle. This opens a temporary handle for one unit, and
 * gives the unit's first entry in it. Call dwarf_image_end_lines() even after a failure.
 */
bool dwarf_image_begin_lines(struct dwarf_image *image, Dwarf_Die *unit, Dwarf_Die *copy);
void dwarf_image_end_lines(struct dwarf_image *image);
