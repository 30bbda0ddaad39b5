// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/resolver.h"

#include <stdio.h>
#include <sys/auxv.h>

#include "binary/symbol_table.h"
#include "names.h"

static const struct resolver_options options = { .search.opener = &opener_direct };
static struct resolved resolved;

static const char *real_name(struct resolver *resolver, uint64_t address)
{
	resolver_name(resolver, address, &resolved);
	return resolved.count ? resolved.locations[resolved.count - 1].function : NULL;
}

static uint64_t address_of(int fd, const char *name)
{
	struct elf_file *file = elf_file_create(fd);
	struct symbol_table *table = symbol_table_create(file, NULL);
	struct symbol symbol;

	CHECK(symbol_table_find_name(table, name, &symbol));
	symbol_table_destroy(table);
	elf_file_destroy(file);
	return symbol.start;
}

static int open_vmlinux(struct opener *opener, uint32_t pid, const char *path)
{
	(void)opener;
	return pid || strcmp(path, "/usr/lib/debug/boot/vmlinux-6.1.0") != 0 ?
		       -1 :
		       open_program("names-symbols.so");
}

TEST(a_vmlinux_takes_run_time_addresses_and_must_match)
{
	struct resolver_options mocked = { .search.opener = &(struct opener){ open_vmlinux } };
	struct elf_file *file = elf_file_adopt(open_program("names-symbols.so"));
	uint64_t anchor = 0xffffffff9a000000;
	struct resolver *resolver =
		resolver_create_for_kernel("6.1.0", file->build_id, anchor, &mocked);

	CHECK_STR(real_name(resolver, anchor + 19), "work");
	CHECK_INT(resolved.symbol_offset, 3);
	CHECK(!resolver_create_for_kernel("6.1.0", "0123abcd", anchor, &mocked));
	CHECK(!resolver_create_for_kernel("6.1.0", file->build_id, 0, &mocked));
	resolver_destroy(resolver);
	elf_file_destroy(file);
}

TEST(the_vdso_has_its_own_names)
{
	const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = memfd_create("vdso", 0);

	if (!header)
		SKIP("this process has no vdso");
	append_bytes(fd, header, header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr));

	struct resolver *resolver = resolver_create(fd, "[vdso]", 0, &options);

	CHECK_STR(real_name(resolver, address_of(fd, "__vdso_clock_gettime")),
		  "__vdso_clock_gettime");
	resolver_destroy(resolver);
	close(fd);
}

TEST(a_vdso_function_that_only_jumps_lends_its_name)
{
	int fd = open_program("names-vdso.so");
	uint64_t entry = address_of(fd, "__vdso_clock_gettime");
	struct resolver *resolver = resolver_create(fd, "[vdso]", 0, &options);

	CHECK_STR(real_name(resolver, entry - 17), "__vdso_clock_gettime");
	CHECK_STR(real_name(resolver, entry - 16), NULL);
	resolver_destroy(resolver);
	close(fd);
}

TEST(a_file_that_shrinks_gives_no_names)
{
	int fd = copy_program("names-bfd");
	uint64_t address = address_of(fd, "main");
	struct resolver *resolver = resolver_create(fd, "/shrinks", 0, &options);

	CHECK(!ftruncate(fd, 0));
	CHECK_STR(real_name(resolver, address), NULL);
	resolver_destroy(resolver);
	close(fd);
}

/* The sanitizers judge this one. Most damage is harmless, so most rounds still find the name. */
TEST(damaged_files_are_survived)
{
	enum { ROUNDS = 1500 };
	unsigned short seed[3] = { 1, 2, 3 };
	int fd = copy_program("names-bfd"), named = 0;
	uint64_t start = address_of(fd, "main");
	off_t size = lseek(fd, 0, SEEK_END);

	for (int round = 0; round < ROUNDS; round++) {
		close(fd);
		fd = copy_program("names-bfd");
		for (int i = 0; i < 20; i++) {
			/* The headers are at the start; symbols and DWARF at the end. */
			off_t at = i % 4 ? size - 1 - nrand48(seed) % 6000 : nrand48(seed) % 2000;

			CHECK_INT(pwrite(fd, &(uint8_t){ (uint8_t)nrand48(seed) }, 1, at), 1);
		}

		struct resolver *resolver = resolver_create(fd, "/damaged", 0, &options);

		for (uint64_t at = start - 64; resolver && at < start + 400; at += 7)
			resolver_name(resolver, at, &resolved);
		named += resolver && real_name(resolver, start);
		resolver_destroy(resolver);
	}
	close(fd);
	CHECK(named > ROUNDS / 2 && named < ROUNDS);
}

static int debug_fd = -1;

static int open_debug_file(struct opener *opener, uint32_t pid, const char *path)
{
	(void)opener;
	return pid || !strstr(path, "/.build-id/") ? -1 : dup(debug_fd);
}

static int lowest_free_descriptor(void)
{
	int fd = dup(0);

	close(fd);
	return fd;
}

TEST(a_closed_resolver_holds_no_file_and_takes_back_only_the_same_debug_file)
{
	struct resolver_options mocked = { .search.opener = &(struct opener){ open_debug_file } };
	int fd = copy_program("names-units-gcc");
	uint64_t first = address_of(fd, "first"), third = address_of(fd, "third");

	debug_fd = copy_program("names-units-gcc");
	remove_section_headers(fd);

	int free_fd = lowest_free_descriptor();
	struct resolver *resolver = resolver_create(fd, "/units", 0, &mocked);

	CHECK_STR(real_name(resolver, first), "first");
	CHECK(lowest_free_descriptor() > free_fd);
	resolver_close(resolver);
	CHECK_INT(lowest_free_descriptor(), free_fd);
	CHECK(resolver_reopen(resolver, fd, 0));
	CHECK_STR(real_name(resolver, third), "third");
	CHECK(resolved.locations[0].line);
	resolver_close(resolver);
	append_text(debug_fd, "changed");
	CHECK(!resolver_reopen(resolver, fd, 0));
	resolver_destroy(resolver);
	CHECK_INT(lowest_free_descriptor(), free_fd);
}

/* Returns how many addresses were said to be named as others are. */
static int check_alike(int fd)
{
	struct elf_file *file = elf_file_adopt(fd);
	struct resolver *resolver = resolver_create(fd, "/program", 0, &options);
	const struct elf_section *text = elf_file_section(file, ".text");
	int checked = 0;

	for (uint64_t at = text->address; at < text->address + text->size; at++) {
		const char *name = real_name(resolver, at);
		uint64_t start = at - resolved.symbol_offset, size = resolved.alike_size;

		for (uint64_t offset = 0; offset < size; offset++, checked++) {
			CHECK(real_name(resolver, start + offset) == name);
			CHECK_INT(resolved.symbol_offset, offset);
			CHECK(!resolved.count || !resolved.locations[0].line);
		}
	}
	resolver_destroy(resolver);
	elf_file_destroy(file);
	return checked;
}

TEST(addresses_that_are_said_to_share_a_name_do)
{
	int stripped = copy_program("names-units-gcc");
	struct elf_file *file = elf_file_create(stripped);
	const struct elf_section *names = elf_file_section(file, ".shstrtab");
	char *text = elf_file_load(file, names->offset, names->size);

	/* Without these two sections, it has functions that only .eh_frame knows. */
	*(char *)memmem(text, names->size, ".symtab", 7) = '_';
	*(char *)memmem(text, names->size, ".debug_info", 11) = '_';
	CHECK_INT(pwrite(stripped, text, names->size, (off_t)names->offset), names->size);
	free(text);
	elf_file_destroy(file);
	CHECK(check_alike(stripped));
	CHECK(check_alike(open_program("names-symbols.so")));
	CHECK(!check_alike(open_program("names-units-gcc")));
}
