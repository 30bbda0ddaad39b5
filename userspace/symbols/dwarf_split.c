// SPDX-License-Identifier: GPL-2.0-only
/*
 * libdw would open these files itself, without the helper's rights or time limits, and only by an
 * absolute path. Before version 0.191 it cannot read a package.
 */
#include "symbols/dwarf_split.h"

#include <dwarf.h>

/* What a skeleton says of its other part. */
struct wanted {
	struct dwarf_split *split;
	struct split_unit unit;
	struct dwarf_image *image; /* once it is found */
	Dwarf_Die *contents;
};

void dwarf_split_deinit(struct dwarf_split *split)
{
	elf_file_destroy(split->package);
	free(split->path);
}

/* Frees the path. */
static struct elf_file *open_file(const struct debug_search *search, char *path)
{
	int fd = search->pid && *path == '/' ?
			 search->opener->open(search->opener, search->pid, path) :
			 -1;

	if (fd < 0 && *path == '/')
		fd = search->opener->open(search->opener, 0, path);
	free(path);
	return elf_file_adopt(fd);
}

static void try_file(struct wanted *wanted, const struct elf_file *file)
{
	wanted->unit.keeps_file = file == wanted->split->package;

	struct dwarf_image *image = file ? dwarf_image_create_split(file, &wanted->unit) : NULL;
	uint64_t id = 0;

	for (Dwarf_CU *unit = NULL; image && id != wanted->unit.id;) {
		if (dwarf_get_units(dwarf_image_handle(image), unit, &unit, NULL, NULL,
				    wanted->contents, NULL)) {
			dwarf_image_destroy(image);
			return;
		}
		dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL);
	}
	wanted->image = image;
}

static void try_path(struct wanted *wanted, const char *root, const char *directory,
		     const char *name)
{
	if (wanted->image)
		return;

	struct elf_file *file =
		open_file(&wanted->split->search, alloc_printf("%s/%s/%s", root, directory, name));

	try_file(wanted, file);
	elf_file_destroy(file);
}

static struct elf_file *find_package(const struct dwarf_split *split)
{
	const struct debug_search *search = &split->search;
	const char *name = basename(split->path);
	struct elf_file *file = NULL;

	for (const char *const *each = search->directories; !file && each && *each; each++)
		file = open_file(search, alloc_printf("%s/%s.dwp", *each, name));
	if (!file)
		file = open_file(search, alloc_printf("%s.dwp", split->path));
	if (!file && split->debug_path)
		file = open_file(search, alloc_printf("%s.dwp", split->debug_path));
	return file ? file : open_file(search, alloc_printf(DEBUG_DIRECTORY "/%s.dwp", name));
}

/* A relative path counts from the binary's folder, or from a folder of debug files. */
static void try_folder(struct wanted *wanted, const char *folder, const char *directory,
		       const char *name)
{
	if (*directory && *directory != '/')
		try_path(wanted, folder, directory, name);
	if (*name != '/' && strchr(name, '/'))
		try_path(wanted, folder, "", name);
	try_path(wanted, folder, "", basename(name));
}

struct dwarf_image *dwarf_split_find(struct dwarf_split *split, struct dwarf_names *names,
				     Dwarf_Die *skeleton, Dwarf_Die *contents)
{
	const char *name = dwarf_names_string(names, skeleton, DW_AT_dwo_name);
	const char *directory = dwarf_names_string(names, skeleton, DW_AT_comp_dir);
	struct wanted wanted = {
		split,
		{ names->image, 0,
		  dwarf_names_number(skeleton, DW_AT_addr_base, 0) +
			  dwarf_names_number(skeleton, DW_AT_GNU_addr_base, 0),
		  dwarf_names_number(skeleton, DW_AT_GNU_ranges_base, 0), false },
		.contents = contents,
	};

	if (!name)
		name = dwarf_names_string(names, skeleton, DW_AT_GNU_dwo_name);
	if (!name ||
	    dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &wanted.unit.id, NULL, NULL) ||
	    !wanted.unit.id)
		return NULL;
	if (!split->tried_package)
		split->package = find_package(split);
	split->tried_package = true;
	try_file(&wanted, split->package);

	char *folder =
		alloc_printf("%.*s", (int)(basename(split->path) - split->path), split->path);

	directory = directory && *name != '/' ? directory : "";
	if (*name == '/' || *directory == '/')
		try_path(&wanted, "", directory, name);
	try_folder(&wanted, folder, directory, name);
	for (const char *const *each = split->search.directories; each && *each; each++)
		try_folder(&wanted, *each, directory, name);
	try_folder(&wanted, DEBUG_DIRECTORY, directory, name);
	free(folder);
	return wanted.image;
}
