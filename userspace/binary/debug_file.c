// SPDX-License-Identifier: GPL-2.0-only
#include "binary/debug_file.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "base/text.h"

#define SYSTEM_DIRECTORY "/usr/lib/debug"

/* A sparse file of any size costs its maker nothing. */
#define MAX_CHECKSUMMED_BYTES (UINT64_C(4) << 30)

enum { MAX_LINK_BYTES = PATH_MAX + BUILD_ID_MAX_BYTES };

/* One search: what is wanted, and the best file so far. */
struct hunt {
	const struct debug_search *search;
	const char *build_id; /* may be empty */
	const char *link;     /* the debuglink's file name, or NULL */
	uint32_t link_crc;
	bool takes_any;	 /* even a file with neither DWARF nor symbols */
	bool is_probing; /* the names being tried say nothing of whose the files are */
	struct elf_file *best;
	char *best_path;
};

bool debug_file_has_dwarf(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_info") || elf_file_section(file, ".zdebug_info");
}

static bool has_crc(const struct elf_file *file, uint32_t expected)
{
	uint8_t block[32 * 1024];
	uLong crc = 0;

	if (file->size > MAX_CHECKSUMMED_BYTES)
		return false;
	for (uint64_t at = 0; at < file->size; at += sizeof(block)) {
		size_t size = file->size - at < sizeof(block) ? file->size - at : sizeof(block);

		if (!elf_file_read_offset(file, at, block, size))
			return false;
		crc = crc32(crc, block, (uInt)size);
	}
	return crc == expected;
}

static bool is_same_build(const struct hunt *hunt, const struct elf_file *file)
{
	if (hunt->build_id[0] && file->build_id[0])
		return !strcmp(hunt->build_id, file->build_id);
	return hunt->link && !hunt->is_probing && has_crc(file, hunt->link_crc);
}

static bool hunt_is_over(const struct hunt *hunt)
{
	return hunt->best && (hunt->takes_any || debug_file_has_dwarf(hunt->best));
}

/* A file with only symbols is kept in case none with DWARF turns up. */
static bool is_better(const struct hunt *hunt, const struct elf_file *file)
{
	return hunt->takes_any || debug_file_has_dwarf(file) ||
	       (!hunt->best &&
		(elf_file_section(file, ".symtab") || elf_file_section(file, ".debug_frame")));
}

static void try_file(struct hunt *hunt, int fd, const char *path)
{
	const struct debug_search *search = hunt->search;
	struct elf_file *file = elf_file_adopt(fd);

	if (file && is_better(hunt, file)) {
		if (is_same_build(hunt, file)) {
			elf_file_destroy(hunt->best);
			free(hunt->best_path);
			hunt->best = file;
			hunt->best_path = alloc_string(path);
			return;
		}
		if (search->refused && !hunt->is_probing)
			search->refused(search->context, path, file->build_id);
	}
	elf_file_destroy(file);
}

__attribute__((format(printf, 3, 4))) static void try_path(struct hunt *hunt, uint32_t pid,
							   const char *format, ...)
{
	const struct debug_search *search = hunt->search;
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, format);
	int length = vsnprintf(path, sizeof(path), format, arguments);
	va_end(arguments);
	if (hunt_is_over(hunt) || length >= (int)sizeof(path) || path[0] != '/')
		return;
	try_file(hunt, search->opener->open(search->opener, pid, path), path);
}

static void try_build_id(struct hunt *hunt, uint32_t pid, const char *directory)
{
	if (strlen(hunt->build_id) > 2)
		try_path(hunt, pid, "%s/.build-id/%.2s/%s.debug", directory, hunt->build_id,
			 hunt->build_id + 2);
}

static int folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash - path) : 0;
}

/* The user named this directory, so it is listed with the user's own rights. */
static void try_every_file(struct hunt *hunt, const char *directory)
{
	DIR *listing = hunt->build_id[0] ? opendir(directory) : NULL;

	if (!listing)
		return;
	hunt->is_probing = true;
	for (struct dirent *entry; !hunt_is_over(hunt) && (entry = readdir(listing));)
		if (entry->d_type != DT_DIR)
			try_path(hunt, 0, "%s/%s", directory, entry->d_name);
	hunt->is_probing = false;
	closedir(listing);
}

static void try_directories(struct hunt *hunt, const char *path)
{
	const char *name = text_basename(path);

	for (const char *const *each = hunt->search->directories; each && *each; each++) {
		try_build_id(hunt, 0, *each);
		if (hunt->link) {
			try_path(hunt, 0, "%s/%s", *each, hunt->link);
			try_path(hunt, 0, "%s%.*s/%s", *each, folder_length(path), path,
				 hunt->link);
		}
		try_path(hunt, 0, "%s/%s.debug", *each, name);
		try_path(hunt, 0, "%s/%s", *each, name);
		try_path(hunt, 0, "%s%s.debug", *each, path);
		try_path(hunt, 0, "%s%s", *each, path);
		try_every_file(hunt, *each);
	}
}

static void try_root(struct hunt *hunt, uint32_t pid, const char *path)
{
	int length = folder_length(path);

	try_build_id(hunt, pid, SYSTEM_DIRECTORY);
	if (!hunt->link || path[0] != '/')
		return;
	if (strcmp(hunt->link, text_basename(path)) != 0)
		try_path(hunt, pid, "%.*s/%s", length, path, hunt->link);
	try_path(hunt, pid, "%.*s/.debug/%s", length, path, hunt->link);
	try_path(hunt, pid, SYSTEM_DIRECTORY "%.*s/%s", length, path, hunt->link);
}

static struct elf_file *hunt_finish(struct hunt *hunt, char **found_path)
{
	if (found_path)
		*found_path = hunt->best_path;
	else
		free(hunt->best_path);
	return hunt->best;
}

static struct elf_file *hunt_everywhere(struct hunt *hunt, const char *path, char **found_path)
{
	try_directories(hunt, path);
	if (hunt->search->pid)
		try_root(hunt, hunt->search->pid, path);
	try_root(hunt, 0, path);
	if (!hunt_is_over(hunt) && hunt->search->download)
		try_file(hunt, hunt->search->download(hunt->build_id, path), path);
	return hunt_finish(hunt, found_path);
}

/* A section that holds a file name, and then something to check that file by. */
static char *load_link(const struct elf_file *file, const char *name, size_t *size)
{
	const struct elf_section *section = elf_file_section(file, name);

	if (!section || section->size > MAX_LINK_BYTES)
		return NULL;
	*size = section->size;
	return elf_file_load(file, section->offset, section->size);
}

struct elf_file *debug_file_find(const struct debug_search *search, const struct elf_file *binary,
				 const char *path, char **found_path)
{
	struct hunt hunt = { .search = search, .build_id = binary->build_id };
	size_t size;
	char *link = load_link(binary, ".gnu_debuglink", &size);

	if (link && strlen(link) + sizeof(hunt.link_crc) < size && !strchr(link, '/')) {
		hunt.link = link;
		memcpy(&hunt.link_crc, link + size - sizeof(hunt.link_crc), sizeof(hunt.link_crc));
	}

	struct elf_file *found = hunt_everywhere(&hunt, path, found_path);

	free(link);
	return found;
}

struct elf_file *debug_file_find_by_id(const struct debug_search *search, const char *build_id,
				       const char *path, char **found_path)
{
	struct hunt hunt = { .search = search, .build_id = build_id };

	return hunt_everywhere(&hunt, path, found_path);
}

static void try_both_roots(struct hunt *hunt, const char *path)
{
	if (hunt->search->pid)
		try_path(hunt, hunt->search->pid, "%s", path);
	try_path(hunt, 0, "%s", path);
}

struct elf_file *debug_file_open(const struct debug_search *search, const char *build_id,
				 const char *path)
{
	struct hunt hunt = { .search = search, .build_id = build_id, .takes_any = true };

	try_both_roots(&hunt, path);
	return hunt_finish(&hunt, NULL);
}

struct elf_file *debug_file_find_shared(const struct debug_search *search,
					const struct elf_file *debug, const char *path)
{
	char build_id[sizeof(debug->build_id)];
	size_t size;
	char *link = load_link(debug, ".gnu_debugaltlink", &size);
	size_t id_offset = link ? strlen(link) + 1 : 0;

	if (!link || id_offset >= size || size - id_offset > BUILD_ID_MAX_BYTES) {
		free(link);
		return NULL;
	}
	text_hex(link + id_offset, size - id_offset, build_id);

	/* It may hold nothing but strings. */
	struct hunt hunt = { .search = search, .build_id = build_id, .takes_any = true };
	char *full = link[0] == '/' ? alloc_string(link) :
				      alloc_printf("%.*s/%s", folder_length(path), path, link);

	try_both_roots(&hunt, full);
	if (!strncmp(link, SYSTEM_DIRECTORY "/", sizeof(SYSTEM_DIRECTORY)))
		try_directories(&hunt, link + strlen(SYSTEM_DIRECTORY));

	struct elf_file *found = hunt_everywhere(&hunt, full, NULL);

	free(full);
	free(link);
	return found;
}
