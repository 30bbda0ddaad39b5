// SPDX-License-Identifier: GPL-2.0-only
/*
 * Malformed CFI or DWARF costs only what it covers. Each byte that describes the second of three
 * units is damaged in turn, and the other two must read as before.
 */
#include <stdio.h>

#include "binary/symbol_table.h"
#include "names.h"
#include "symbols/resolver.h"
#include "unwind/finder.h"

static const struct resolver_options options = { .search.opener = &opener_direct };

struct library {
	const char *name;
	int fd;
	struct elf_file *file;
	struct symbol functions[3];
	char *(*describe)(const struct library *library);
	char *sound; /* what that says before any damage */
};

/* The damaged function comes first, since whatever is made of it may be kept. */
static const int order[] = { 1, 2, 0 };

static char *describe_names(const struct library *library)
{
	struct resolver *resolver = resolver_create(library->fd, "/units", 0, &options);
	static struct resolved names;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		const struct symbol *function = &library->functions[order[i]];

		for (uint64_t at = 0; at < function->size; at += 4) {
			resolver_name(resolver, function->start + at, &names);
			CHECK(names.count);
			for (uint32_t depth = i ? 0 : names.count; depth < names.count; depth++)
				fprintf(out, "%s:%u;", names.locations[depth].function,
					names.locations[depth].line);
			fprintf(out, "%s ", names.locations[names.count - 1].function);
		}
	}
	fclose(out);
	resolver_destroy(resolver);
	return text;
}

static char *describe_rules(const struct library *library)
{
	struct rule_finder *finder = rule_finder_create(library->fd, "/units", options.search);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
		const struct symbol *function = &library->functions[order[i]];

		for (uint64_t at = 0; at < function->size; at++) {
			struct rule_query query = { .address = function->start + at,
						    .interrupted = true };

			rule_finder_find(finder, &query);
			if (i)
				fprintf(out, "%d%s ", rule_simplify(&query.rule).cfa_offset,
					query.rule.flags & RULE_INFERRED ? " inferred" : " cfi");
		}
	}
	fclose(out);
	rule_finder_destroy(finder);
	return text;
}

static struct library open_library(const char *name, char *(*describe)(const struct library *))
{
	static const char *const names[] = { "first", "second", "third" };
	struct library library = { name, copy_program(name), .describe = describe };

	library.file = elf_file_adopt(library.fd);

	struct symbol_table *symbols = symbol_table_create(library.file, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		CHECK(symbol_table_find_name(symbols, names[i], &library.functions[i]));
	symbol_table_destroy(symbols);
	library.sound = describe(&library);
	CHECK(describe == describe_names ? !!strstr(library.sound, ";outer:16;third:24;") :
					   !!strstr(library.sound, "16 cfi"));
	return library;
}

static void close_library(struct library *library)
{
	free(library->sound);
	elf_file_destroy(library->file);
}

/* Returns how many kinds of damage to those bytes of a section changed the description. */
static int damage_bytes(const struct library *library, const char *name, uint64_t from, uint64_t to)
{
	const struct elf_section *section = elf_file_section(library->file, name);
	int changed = 0;

	CHECK(section && from < to);
	for (uint64_t at = from; at < MIN(to, section->size); at++) {
		off_t offset = (off_t)(section->offset + at);
		uint8_t sound;

		CHECK_INT(pread(library->fd, &sound, 1, offset), 1);

		const uint8_t values[] = { 0, 0xff, sound ^ 0x80, (uint8_t)(sound + 1) };

		for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
			CHECK_INT(pwrite(library->fd, &values[i], 1, offset), 1);

			char *text = library->describe(library);

			if (strcmp(text, library->sound) != 0 && changed++ < 5)
				printf("# %s: %s+%#jx = %#x gives %.200s\n", library->name, name,
				       (uintmax_t)(at - from), values[i], text);
			free(text);
		}
		CHECK_INT(pwrite(library->fd, &sound, 1, offset), 1);
	}
	return changed;
}

/* The same for one of the entries of a section, each of which starts with its length. */
static int damage_entry(const struct library *library, const char *name, int index)
{
	const struct elf_section *section = elf_file_section(library->file, name);
	uint64_t start = 0, end = 0;

	for (uint32_t length; index-- >= 0; end += sizeof(length) + length) {
		start = end;
		CHECK(section && elf_file_read_offset(library->file, section->offset + start,
						      &length, sizeof(length)));
	}
	return damage_bytes(library, name, start, end);
}

static int damage_unit(const char *name, const char *const *sections)
{
	struct library library = open_library(name, describe_names);
	int changed = 0;

	for (; *sections; sections++)
		changed += damage_entry(&library, *sections, 1);
	close_library(&library);
	return changed;
}

static int damage_frames(const char *name, const char *section, int index)
{
	struct library library = open_library(name, describe_rules);
	int changed = damage_entry(&library, section, index);

	close_library(&library);
	return changed;
}

TEST(a_unit_of_gcc)
{
	CHECK_INT(damage_unit("names-units-gcc",
			      (const char *[]){ ".debug_info", ".debug_line", ".debug_aranges",
						".debug_rnglists", NULL }),
		  0);
}

TEST(a_unit_of_dwarf_4)
{
	CHECK_INT(damage_unit("names-units-dwarf4",
			      (const char *[]){ ".debug_info", ".debug_line", NULL }),
		  0);
}

TEST(a_unit_of_clang_which_no_table_lists)
{
	CHECK_INT(damage_unit("names-units-clang",
			      (const char *[]){ ".debug_info", ".debug_line", ".debug_addr",
						".debug_str_offsets", NULL }),
		  0);
}

TEST(a_compressed_section_that_can_be_done_without)
{
	struct library library = open_library("names-units-packed", describe_names);

	CHECK_INT(damage_bytes(&library, ".debug_aranges", 0, UINT64_MAX), 0);
	close_library(&library);
}

/* It follows the CIE, the first function's entry and the PLT's. */
TEST(an_entry_of_eh_frame)
{
	CHECK_INT(damage_frames("names-units-gcc", ".eh_frame", 3), 0);
}

TEST(an_entry_of_eh_frame_without_an_index)
{
	CHECK_INT(damage_frames("names-units-no-hdr", ".eh_frame", 3), 0);
}

TEST(an_entry_of_debug_frame)
{
	CHECK_INT(damage_frames("names-units-debug-frame", ".debug_frame", 2), 0);
	CHECK_INT(damage_frames("names-units-debug-frame", ".debug_frame", 3), 0);
}

TEST(the_index_of_eh_frame)
{
	struct library library = open_library("names-units-gcc", describe_rules);

	/* Its header, and the row for the second function, which follows the PLT's and the first's.
	 */
	CHECK_INT(damage_bytes(&library, ".eh_frame_hdr", 0, 12), 0);
	CHECK_INT(damage_bytes(&library, ".eh_frame_hdr", 28, 36), 0);
	close_library(&library);
}
