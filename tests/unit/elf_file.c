// SPDX-License-Identifier: GPL-2.0-only
#include "names.h"

TEST(what_is_not_elf_is_refused)
{
	int fd = memfd_create("text", 0);

	CHECK(!elf_file_create(fd));
	append_text(fd, "!<arch>\n");
	CHECK(!elf_file_create(fd));
	CHECK(!elf_file_adopt(-2));
	close(fd);
}

TEST(offsets_and_addresses_convert_both_ways)
{
	static const char *const programs[] = { "names-go-stripped", "names-go-32" };

	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct elf_file *file = elf_file_adopt(open_program(programs[i]));
		const struct elf_section *text = elf_file_section(file, ".text");
		uint64_t value;

		CHECK_INT(file->is_32bit, i);
		CHECK(text->address != text->offset);
		CHECK(elf_file_section_at(file, file->entry) == text);
		CHECK(elf_file_address_of(file, text->offset + 5, &value));
		CHECK_INT(value, text->address + 5);
		CHECK(elf_file_offset_of(file, text->address + 5, &value));
		CHECK_INT(value, text->offset + 5);
		CHECK(!elf_file_address_of(file, file->size, &value));
		CHECK(!elf_file_offset_of(file, 0, &value));
		elf_file_destroy(file);
	}
}

TEST(the_build_id_needs_no_section_headers)
{
	struct elf_file *whole = elf_file_adopt(open_program("names-symbols.so"));
	int fd = copy_program("names-symbols.so");

	remove_section_headers(fd);

	struct elf_file *bare = elf_file_adopt(fd);

	CHECK_INT(strlen(whole->build_id), 40);
	CHECK_INT(bare->sections.count, 0);
	CHECK_STR(bare->build_id, whole->build_id);
	elf_file_destroy(whole);
	elf_file_destroy(bare);
}

TEST(reads_stop_at_the_segment_and_fail_once_the_file_shrinks)
{
	struct elf_file *file = elf_file_adopt(copy_program("names-symbols.so"));
	const struct elf_section *text = elf_file_section(file, ".text");
	char bytes[16];

	CHECK_INT(elf_file_read(file, text->address + text->size - 3, bytes, sizeof(bytes)), 3);
	CHECK(!elf_file_load(file, 1, file->size));
	CHECK(!ftruncate(file->fd, 100));
	CHECK_INT(elf_file_read(file, text->address, bytes, sizeof(bytes)), 0);
	elf_file_destroy(file);
}
