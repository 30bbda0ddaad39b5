// SPDX-License-Identifier: GPL-2.0-only
#include "base/alloc.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void (*failure_handler)(void) = abort;

void alloc_set_failure_handler(void (*handler)(void))
{
	failure_handler = handler;
}

static void *checked(void *block)
{
	if (!block) {
		failure_handler();
		__builtin_unreachable();
	}
	return block;
}

void *alloc_zeroed(size_t count, size_t size)
{
	return checked(calloc(count ? count : 1, size));
}

void *alloc_resize(void *block, size_t count, size_t size)
{
	return checked(reallocarray(block, count ? count : 1, size));
}

char *alloc_string(const char *text)
{
	return checked(strdup(text));
}

char *alloc_vprintf(const char *format, va_list args)
{
	char *text;

	if (vasprintf(&text, format, args) < 0)
		text = NULL;
	return checked(text);
}

char *alloc_printf(const char *format, ...)
{
	va_list args;

	va_start(args, format);

	char *text = alloc_vprintf(format, args);

	va_end(args);
	return text;
}
