// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_lines.h"

#include <limits.h>

#define NO_FILE UINT32_MAX

/* A row covers the addresses up to that of the next row. */
struct line_row {
	uint64_t address;
	uint32_t file, line;
};

/* Build systems compile through "../", which would give one header many names. */
static size_t append_path(char *path, size_t length, const char *more)
{
	for (size_t size; *(more += strspn(more, "/")); more += size) {
		size = strcspn(more, "/");
		if (size == 1 && more[0] == '.')
			continue;
		if (size == 2 && more[0] == '.' && more[1] == '.') {
			while (length && path[--length] != '/')
				;
		} else if (length + 1 + size < PATH_MAX) {
			path[length++] = '/';
			memcpy(path + length, more, size);
			length += size;
		}
	}
	return length;
}

static const char *keep_path(struct interner *paths, const char *directory, const char *name)
{
	char path[PATH_MAX];
	size_t length = strnlen(name, PATH_MAX);

	if (name[0] == '/' || (name[0] && directory)) {
		length = append_path(path, name[0] == '/' ? 0 : append_path(path, 0, directory),
				     name);
		name = path;
	}

	uint32_t id = interner_add(paths, name, length);

	return paths->entries.items[id].data;
}

static void copy_files(struct dwarf_lines *lines, Dwarf_Die *unit, const char *directory,
		       struct interner *paths)
{
	Dwarf_Files *files;
	size_t count;

	if (dwarf_getsrcfiles(unit, &files, &count))
		return;
	for (size_t i = 0; i < count; i++) {
		const char *name = dwarf_filesrc(files, i, NULL, NULL);
		bool is_real = name && strcmp(name, "???") != 0; /* libdw's word for none */

		vec_push(&lines->files, is_real ? keep_path(paths, directory, name) : "");
	}
}

static struct line_row read_row(Dwarf_Line *line)
{
	struct line_row row = { .file = NO_FILE };
	Dwarf_Files *files;
	size_t file;
	bool is_end;
	int number;

	dwarf_lineaddr(line, &row.address);
	if (!dwarf_lineendsequence(line, &is_end) && !is_end && !dwarf_lineno(line, &number) &&
	    !dwarf_line_file(line, &files, &file)) {
		row.file = (uint32_t)file;
		row.line = (uint32_t)number;
	}
	return row;
}

static void copy_rows(struct dwarf_lines *lines, Dwarf_Die *unit)
{
	Dwarf_Lines *table;
	size_t count, kept = 0;

	if (dwarf_getsrclines(unit, &table, &count) || !count)
		return;

	struct line_row *rows = alloc_resize(NULL, count, sizeof(*rows));

	for (size_t i = 0; i < count; i++) {
		struct line_row row = read_row(dwarf_onesrcline(table, i));

		if (kept && rows[kept - 1].address == row.address)
			kept--;
		if (!kept || rows[kept - 1].file != row.file || rows[kept - 1].line != row.line)
			rows[kept++] = row;
	}
	lines->rows.items = alloc_resize(rows, kept, sizeof(*rows));
	lines->rows.count = lines->rows.capacity = kept;
}

void dwarf_lines_init(struct dwarf_lines *lines, struct dwarf_image *image, Dwarf_Die *unit,
		      const char *directory, struct interner *paths)
{
	Dwarf_Die copy;

	*lines = (struct dwarf_lines){ 0 };
	if (dwarf_image_begin_lines(image, unit, &copy)) {
		copy_files(lines, &copy, directory, paths);
		copy_rows(lines, &copy);
	}
	dwarf_image_end_lines(image);
}

void dwarf_lines_deinit(struct dwarf_lines *lines)
{
	vec_free(&lines->rows);
	vec_free(&lines->files);
}

struct source_location dwarf_lines_file_line(const struct dwarf_lines *lines, uint64_t file,
					     uint64_t line)
{
	if (file >= lines->files.count || !lines->files.items[file][0])
		return (struct source_location){ .file = "" };
	return (struct source_location){ NULL, lines->files.items[file],
					 line <= INT32_MAX ? (uint32_t)line : 0 };
}

struct source_location dwarf_lines_find(const struct dwarf_lines *lines, uint64_t address)
{
	size_t after = vec_count_up_to(&lines->rows, address, address);
	struct line_row row =
		after ? lines->rows.items[after - 1] : (struct line_row){ .file = NO_FILE };

	return dwarf_lines_file_line(lines, row.file, row.line);
}
