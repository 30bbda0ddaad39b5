// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/jit.h"

#include "names.h"

static struct jit_names *names;
static struct resolved resolved;
static int fd = -1;

static void start(enum jit_format format)
{
	jit_names_destroy(names);
	close(fd);
	names = jit_names_create(format);
	fd = memfd_create("jit", 0);
}

static const char *name_then(uint64_t address, uint64_t time)
{
	while (jit_names_read(names, fd))
		;
	return jit_names_find(names, address, time, &resolved) ? resolved.locations[0].function :
								 NULL;
}

static const char *name_at(uint64_t address)
{
	return name_then(address, UINT64_MAX);
}

TEST(a_map_names_exactly_its_ranges)
{
	start(JIT_PERF_MAP);
	append_text(fd, "1000 10 Shop.work(int, long)\n0x2000 0x4000000 huge\r\njunk\n9 0 empty\n"
			"ffffffffffffffff 9 wraps\n7f0000000000 20 _Z1fi\n");
	CHECK_STR(name_at(0x100f), "Shop.work(int, long)");
	CHECK_INT(resolved.symbol_offset, 15);
	CHECK_STR(name_at(0x1010), NULL);
	CHECK_STR(name_at(0x4001fff), "huge");
	CHECK_STR(name_at(1), NULL);
	CHECK_STR(name_at(0x7f0000000000), "f(int)");
}

TEST(the_later_entry_wins_under_a_new_number)
{
	start(JIT_PERF_MAP);
	append_text(fd, "1000 100000 old\n");
	CHECK_STR(name_at(0x1050), "old");

	uint32_t old = jit_names_find(names, 0x1050, 0, NULL);

	append_text(fd, "1040 20 new\n");
	CHECK_STR(name_at(0x1050), "new");
	CHECK(jit_names_find(names, 0x1050, 0, NULL) != old);
	append_text(fd, "0 200000 newest\n");
	CHECK_STR(name_at(0x1050), "newest");
}

TEST(a_half_written_line_waits)
{
	start(JIT_PERF_MAP);
	append_text(fd, "1000 10 ha");
	CHECK_STR(name_at(0x1000), NULL);
	append_text(fd, "lf\n");
	CHECK_STR(name_at(0x1000), "half");
}

TEST(an_endless_line_is_skipped)
{
	start(JIT_PERF_MAP);
	for (int i = 0; i < 80000; i++)
		append_text(fd, "1000 10 a line that goes on and on.. ");
	append_text(fd, "\n2000 10 after\n");
	CHECK_STR(name_at(0x2000), "after");
	CHECK_STR(name_at(0x1000), NULL);
}

TEST(a_map_that_starts_afresh_loses_its_old_names)
{
	start(JIT_PERF_MAP);
	append_text(fd, "1000 10 from_the_last_process\n");
	CHECK(name_at(0x1000));
	CHECK(!ftruncate(fd, 0) && !lseek(fd, 0, SEEK_SET));
	append_text(fd, "2000 10 new\n");
	CHECK_STR(name_at(0x1000), NULL);
	CHECK_STR(name_at(0x2000), "new");
}

TEST(a_map_that_is_written_anew_and_longer_is_read_from_its_start)
{
	start(JIT_PERF_MAP);
	append_text(fd, "1000 10 open\n");
	CHECK(name_at(0x1000));
	CHECK(!lseek(fd, 0, SEEK_SET));
	append_text(fd, "2000 10 pay\n1000 10 open\n");
	CHECK_STR(name_at(0x2000), "pay");
	CHECK_STR(name_at(0x1000), "open");
}

static void check_v8_name(const char *written, const char *function, const char *file,
			  uint32_t line)
{
	start(JIT_PERF_MAP);
	append_text(fd, "1000 10 ");
	append_text(fd, written);
	append_text(fd, "\n");
	CHECK_STR(name_at(0x1000), function);
	CHECK_STR(resolved.locations[0].file, file);
	CHECK_INT(resolved.locations[0].line, line);
}

TEST(v8_names_lose_their_tier_and_give_their_place)
{
	check_v8_name("JS:*score /srv/my app/a.js:3:14", "score", "/srv/my app/a.js", 3);
	check_v8_name("JS:^score file:///srv/a.mjs:3:14", "score", "/srv/a.mjs", 3);
	check_v8_name("LazyCompile:~get size node:fs:70", "get size", "node:fs", 70);
	check_v8_name("JS:hot loop", "JS:hot loop", "", 0);
	check_v8_name("JS:~ /srv/a.js:1:1", "(anonymous a.js:1)", "/srv/a.js", 1);
	check_v8_name("Builtin:ArrayMap", "Builtin:ArrayMap", "", 0);
}

#define APPEND_WORDS(...) \
	append_bytes(fd, (uint64_t[]){ __VA_ARGS__ }, sizeof((uint64_t[]){ __VA_ARGS__ }))
#define PAIR(low, high) ((uint64_t)(high) << 32 | (low))

static void start_dump(uint32_t padding)
{
	start(JIT_DUMP);
	APPEND_WORDS(PAIR(0x4a695444, 1), PAIR(40, 62), PAIR(padding, 1), 0, 0);
}

static void append_load(uint64_t time, uint64_t address, uint32_t size, const char *name)
{
	APPEND_WORDS(PAIR(0, 56 + strlen(name) + 1 + size), time, 0, address, address, size, 0);
	append_text(fd, name);
	CHECK(!ftruncate(fd, lseek(fd, 1 + size, SEEK_CUR)));
}

TEST(a_dump_names_reused_code_by_time)
{
	start_dump(0);
	append_load(100, 0x1000, 32, "first");
	append_load(200, 0x1000, 32, "second");
	CHECK_STR(name_then(0x1000, 50), "first");
	CHECK_STR(name_then(0x1000, 199), "first");
	CHECK_STR(name_then(0x1000, 200), "second");
}

TEST(moved_code_keeps_its_name)
{
	start_dump(0);
	append_load(1, 0x1000, 32, "moved");
	APPEND_WORDS(PAIR(1, 64), 2, 0, 0x5000, 0x1000, 0x5000, 32, 0);
	CHECK_STR(name_at(0x501f), "moved");
}

TEST(large_and_half_written_records_are_read_when_whole)
{
	start_dump(0);
	append_load(1, 0x1000, 5 << 20, "large");
	append_load(1, 0x900000, 32, "last");

	off_t size = lseek(fd, 0, SEEK_CUR);

	CHECK(!ftruncate(fd, size - 1));
	CHECK_STR(name_at(0x1000), "large");
	CHECK_STR(name_at(0x900000), NULL);
	CHECK(!ftruncate(fd, size));
	CHECK_STR(name_at(0x900000), "last");
}

static void check_lines(uint32_t padding, uint64_t shift)
{
	start_dump(padding);
	APPEND_WORDS(PAIR(2, 32 + 16 + 5 + 16 + 2), 1, 0x1000, 2, 0x1004 + shift, 7);
	append_bytes(fd, "a.js", 5);
	APPEND_WORDS(0x1010 + shift, 9);
	append_bytes(fd, "\xff", 2);
	append_load(1, 0x1000, 32, "work");
	CHECK_STR(name_at(0x1000), "work");
	CHECK_INT(resolved.locations[0].line, 0);
	CHECK(name_at(0x100f));
	CHECK_INT(resolved.locations[0].line, 7);
	CHECK(name_at(0x1010));
	CHECK_INT(resolved.locations[0].line, 9);
	CHECK_STR(resolved.locations[0].file, "a.js");
}

TEST(a_dump_gives_lines)
{
	check_lines(0, 0);
	check_lines(0xdeadbeef, 64);
}

TEST(llvm_adds_a_header_to_its_lines_without_saying_so)
{
	start_dump(0);
	APPEND_WORDS(PAIR(2, 32 + 2 * (16 + 4)), 1, 0x1000, 2, 0x1040, 7);
	append_bytes(fd, "a.c", 4);
	APPEND_WORDS(0x1050, 9);
	append_bytes(fd, "a.c", 4);
	append_load(1, 0x1000, 128, "work");
	CHECK(name_at(0x100f));
	CHECK_INT(resolved.locations[0].line, 7);
	CHECK(name_at(0x1010));
	CHECK_INT(resolved.locations[0].line, 9);
}
