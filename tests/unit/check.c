// SPDX-License-Identifier: GPL-2.0-only
#include "check.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum outcome { PASSED, FAILED, SKIPPED };

static struct check_test *tests;
static struct check_test **tests_end = &tests;
static jmp_buf test_ended;
static char explanation[8192];

void check_register(struct check_test *test)
{
	*tests_end = test;
	tests_end = &test->next;
}

void check_skip(const char *reason)
{
	snprintf(explanation, sizeof(explanation), "%s", reason);
	longjmp(test_ended, SKIPPED);
}

void check_fail(const char *file, int line, const char *format, ...)
{
	int used = snprintf(explanation, sizeof(explanation), "%s:%d: ", file, line);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(explanation + used, sizeof(explanation) - used, format, arguments);
	va_end(arguments);
	longjmp(test_ended, FAILED);
}

void check_int(const char *file, int line, const char *text, intmax_t actual, intmax_t expected)
{
	if (actual != expected)
		check_fail(file, line, "%s is %jd (%#jx), expected %jd (%#jx)", text, actual,
			   (uintmax_t)actual, expected, (uintmax_t)expected);
}

void check_str(const char *file, int line, const char *text, const char *actual,
	       const char *expected)
{
	if (actual && expected ? strcmp(actual, expected) != 0 : actual != expected)
		check_fail(file, line, "%s\n      is \"%s\"\nexpected \"%s\"", text,
			   actual ? actual : "(null)", expected ? expected : "(null)");
}

static void print_as_comment(const char *text)
{
	fputs("# ", stdout);
	for (; *text; text++) {
		putchar(*text);
		if (*text == '\n')
			fputs("# ", stdout);
	}
	putchar('\n');
}

static bool run_test(const struct check_test *test, int number)
{
	switch (setjmp(test_ended)) {
	case PASSED:
		test->run();
		printf("ok %d %s\n", number, test->name);
		return true;
	case SKIPPED:
		printf("ok %d %s # skip %s\n", number, test->name, explanation);
		return true;
	default:
		printf("not ok %d %s\n", number, test->name);
		print_as_comment(explanation);
		return false;
	}
}

int main(int argc, char **argv)
{
	const char *wanted = argc > 1 ? argv[1] : "";
	int planned = 0, number = 0;
	bool passed = true;

	/* Results must survive a crash, and must not be repeated by a test's forked child. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	for (const struct check_test *test = tests; test; test = test->next)
		planned += strstr(test->name, wanted) != NULL;
	printf("1..%d\n", planned);
	for (const struct check_test *test = tests; test; test = test->next)
		if (strstr(test->name, wanted))
			passed &= run_test(test, ++number);

	/* A test that failed half-way has leaked; the leak report would bury the failure. */
	if (!passed || !planned)
		_Exit(EXIT_FAILURE);
	return EXIT_SUCCESS;
}
