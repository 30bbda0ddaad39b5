// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/dwarf_lines.h"

#include <dwarf.h>
#include <limits.h>

enum { FIRST_ROWS = 256 };

/* A row covers the addresses up to that of the next row. */
struct line_row {
	uint64_t address;
	uint32_t file, line;
};

/* A file or a folder. */
struct line_file {
	struct dwarf_value name;
	uint64_t folder;
	const char *path; /* NULL until it is needed */
};

/* What the header says of the program. */
struct encoding {
	uint8_t instruction_size, line_range, first_special;
	int8_t line_base;
	struct cursor operand_counts;
};

static struct line_file named(const char *name)
{
	return (struct line_file){ .name = { DW_FORM_string, { .text = name } } };
}

/* Before version 5, folder 0 is the compiler's, and there is no file 0. */
static void read_old_files(struct dwarf_lines *lines, struct cursor *header)
{
	vec_push(&lines->folders, named(lines->directory ? lines->directory : ""));
	for (const char *name; *(name = cursor_string(header));)
		vec_push(&lines->folders, named(name));
	vec_push(&lines->files, named(""));
	for (const char *name; *(name = cursor_string(header));) {
		struct line_file file = named(name);

		file.folder = cursor_leb(header);
		cursor_leb(header); /* its time and size */
		cursor_leb(header);
		vec_push(&lines->files, file);
	}
}

/* A list starts with what each of its entries holds, and in which form. */
static void read_list(const struct dwarf_unit *unit, struct cursor *header, struct line_files *list)
{
	uint64_t columns = cursor_number(header, 1), contents[UINT8_MAX], forms[UINT8_MAX];

	for (size_t i = 0; i < columns; i++) {
		contents[i] = cursor_leb(header);
		forms[i] = cursor_leb(header);
	}
	for (uint64_t left = cursor_leb(header); left; left--) {
		struct line_file file = named("");
		const uint8_t *start = header->at;

		for (size_t i = 0; i < columns; i++) {
			struct dwarf_value value = dwarf_value_take(unit, header, forms[i]);

			if (contents[i] == DW_LNCT_path)
				file.name = value;
			else if (contents[i] == DW_LNCT_directory_index)
				file.folder = value.number;
		}
		if (header->has_overrun || header->at == start)
			break;
		vec_push(list, file);
	}
}

/* Leaves the cursor at the program. */
static bool read_header(struct dwarf_lines *lines, struct cursor *table, struct encoding *encoding)
{
	uint64_t version = cursor_number(table, 2);

	cursor_skip(table, version >= 5 ? 2 : 0);

	struct cursor header = cursor_skip(table, cursor_number(table, lines->unit.offset_size));

	encoding->instruction_size = (uint8_t)cursor_number(&header, 1);
	cursor_skip(&header, version >= 4 ? 2 : 1);
	encoding->line_base = (int8_t)cursor_number(&header, 1);
	encoding->line_range = (uint8_t)cursor_number(&header, 1);
	encoding->first_special = (uint8_t)cursor_number(&header, 1);
	encoding->operand_counts = cursor_skip(&header, encoding->first_special - UINT64_C(1));
	/* A row takes a byte of the program at the least, and mostly four or more. */
	if (!dwarf_file_spend(lines->unit.file,
			      (int64_t)(cursor_left(&header) + cursor_left(table) / 4)))
		return false;
	if (header.has_overrun || version < 2 || version > 5 || !encoding->line_range)
		return false;
	if (version < 5) {
		read_old_files(lines, &header);
	} else {
		read_list(&lines->unit, &header, &lines->folders);
		read_list(&lines->unit, &header, &lines->files);
	}
	return !header.has_overrun;
}

/*
 * Its rows are those from `first` on. A linker leaves the lines of code that it has discarded at
 * address 0, and those of a function that it has folded at the address of the one that stays.
 */
static void end_sequence(struct dwarf_lines *lines, size_t first, uint64_t end)
{
	uint64_t start = first < lines->rows.count ? lines->rows.items[first].address : end;

	if (start < end && dwarf_file_has_code_at(lines->unit.file, start))
		vec_push(&lines->sequences,
			 (struct range){ start, end, first << 32 | lines->rows.count });
	else
		lines->rows.count = first;
}

/* Returns where the open sequence now starts. Of the rows for one address, the last counts. */
static inline size_t add_row(struct dwarf_lines *lines, size_t first, struct line_row row)
{
	struct line_row *last =
		lines->rows.count > first ? &lines->rows.items[lines->rows.count - 1] : NULL;

	if (last && row.address == last->address) {
		*last = row;
	} else if (last && row.address < last->address) {
		end_sequence(lines, first, last->address + 1);
		first = lines->rows.count;
		vec_push(&lines->rows, row);
	} else if (!last || last->line != row.line || last->file != row.file) {
		vec_push(&lines->rows, row);
	}
	return first;
}

static void run_program(struct dwarf_lines *lines, struct cursor code, struct encoding encoding)
{
	const struct line_row initial = { .file = 1, .line = 1 };
	const uint64_t step = encoding.instruction_size;
	struct line_row row = initial;
	size_t first = 0;

	vec_reserve(&lines->rows, MIN(cursor_left(&code) / 8, FIRST_ROWS));
	while (code.at < code.end) {
		uint8_t opcode = *code.at++, special = opcode - encoding.first_special;
		struct cursor operands;

		if (opcode >= encoding.first_special) {
			row.address += special / encoding.line_range * step;
			row.line += (uint32_t)(encoding.line_base + special % encoding.line_range);
			opcode = DW_LNS_copy;
		}
		switch (opcode) {
		case DW_LNS_copy:
			first = add_row(lines, first, row);
			break;
		case DW_LNS_advance_pc:
			row.address += cursor_leb(&code) * step;
			break;
		case DW_LNS_advance_line:
			row.line += (uint32_t)cursor_signed_leb(&code);
			break;
		case DW_LNS_set_file:
			row.file = (uint32_t)cursor_leb(&code);
			break;
		case DW_LNS_const_add_pc:
			row.address += (255U - encoding.first_special) / encoding.line_range * step;
			break;
		case DW_LNS_fixed_advance_pc:
			row.address += cursor_number(&code, 2);
			break;
		case 0:
			operands = cursor_skip(&code, cursor_leb(&code));
			opcode = (uint8_t)cursor_number(&operands, 1);
			if (opcode == DW_LNE_set_address) {
				row.address =
					cursor_number(&operands, MIN(cursor_left(&operands), 8));
			} else if (opcode == DW_LNE_end_sequence) {
				end_sequence(lines, first, row.address);
				first = lines->rows.count;
				row = initial;
			}
			break;
		default:
			for (int left = encoding.operand_counts.at[opcode - 1]; left; left--)
				cursor_leb(&code);
		}
	}
}

void dwarf_lines_init(struct dwarf_lines *lines, const struct dwarf_entry *root,
		      struct interner *paths)
{
	struct encoding encoding;
	size_t offset_size;
	struct cursor table =
		lazy_section_entry(&root->unit->file->sections[SECTION_LINES],
				   dwarf_entry_number(root, ATTRIBUTE_LINES, UINT64_MAX),
				   MAX_PIECE_BYTES, &offset_size);

	*lines = (struct dwarf_lines){ *root->unit, dwarf_entry_string(root, ATTRIBUTE_DIRECTORY),
				       .paths = paths };
	lines->unit.offset_size = (uint8_t)offset_size;
	if (read_header(lines, &table, &encoding))
		run_program(lines, table, encoding);
	ranges_sort(&lines->sequences);
}

void dwarf_lines_deinit(struct dwarf_lines *lines)
{
	vec_free(&lines->folders);
	vec_free(&lines->files);
	vec_free(&lines->rows);
	vec_free(&lines->sequences);
}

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

static const char *find_path(struct dwarf_lines *lines, const struct line_file *file)
{
	const char *name = dwarf_value_string(&lines->unit, file->name);

	if (!*name || file->folder >= lines->folders.count)
		return "";

	const char *folder =
		*name == '/' ?
			"" :
			dwarf_value_string(&lines->unit, lines->folders.items[file->folder].name);
	char *joined = alloc_printf("%s%s%s", folder, *folder ? "/" : "", name);
	bool has_root = lines->directory && *lines->directory == '/';

	name = keep_path(lines->paths, has_root ? lines->directory : NULL, joined);
	free(joined);
	return name;
}

struct source_location dwarf_lines_file_line(struct dwarf_lines *lines, uint64_t number,
					     uint64_t line)
{
	struct line_file *file = number < lines->files.count ? &lines->files.items[number] : NULL;

	if (file && !file->path)
		file->path = find_path(lines, file);
	if (!file || !*file->path)
		return (struct source_location){ .file = "" };
	return (struct source_location){ NULL, file->path, line <= INT32_MAX ? (uint32_t)line : 0 };
}

struct source_location dwarf_lines_find(struct dwarf_lines *lines, uint64_t address)
{
	const struct range *sequence = ranges_find(&lines->sequences, address);

	if (!sequence)
		return (struct source_location){ .file = "" };

	size_t first = sequence->owner >> 32;
	VEC(struct line_row) rows = { lines->rows.items + first,
				      .count = (uint32_t)sequence->owner - first };
	const struct line_row *row = &rows.items[vec_count_up_to(&rows, address, address) - 1];

	return dwarf_lines_file_line(lines, row->file, row->line);
}
