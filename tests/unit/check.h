/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The unit test harness. A test file holds TEST()s and no main(); its program prints TAP, and
 * takes an optional argument that picks the tests whose names contain it.
 *
 * A failed check or a SKIP() ends its test at once, from a helper function too.
 */
#ifndef RINGPROF_TESTS_CHECK_H
#define RINGPROF_TESTS_CHECK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct check_test {
	const char *name;
	void (*run)(void);
	struct check_test *next;
};

void check_register(struct check_test *test);
_Noreturn void check_skip(const char *reason);
_Noreturn void check_fail(const char *file, int line, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void check_int(const char *file, int line, const char *text, intmax_t actual, intmax_t expected);
void check_str(const char *file, int line, const char *text, const char *actual,
	       const char *expected);

#define TEST(name)                                                            \
	static void test_##name(void);                                        \
	__attribute__((constructor)) static void register_test_##name(void)   \
	{                                                                     \
		static struct check_test test = { #name, test_##name, NULL }; \
		check_register(&test);                                        \
	}                                                                     \
	static void test_##name(void)

#define CHECK(condition) \
	((condition) ? (void)0 : check_fail(__FILE__, __LINE__, "%s is false", #condition))
#define CHECK_INT(actual, expected) \
	check_int(__FILE__, __LINE__, #actual, (intmax_t)(actual), (intmax_t)(expected))
/* Either string may be NULL, which equals only NULL. */
#define CHECK_STR(actual, expected) check_str(__FILE__, __LINE__, #actual, (actual), (expected))
#define SKIP(reason) check_skip(reason)

#endif
