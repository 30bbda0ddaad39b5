// SPDX-License-Identifier: GPL-2.0-only
/*
 * Allocation. Running out of memory is the one failure that is not returned to the caller: it goes
 * to the handler that main() installs. Check sizes from untrusted input against a limit first.
 */
#pragma once

#include <stdarg.h>
#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* The handler must not return. */
void alloc_set_failure_handler(void (*handler)(void));

void *alloc_zeroed(size_t count, size_t size) __attribute__((returns_nonnull));
void *alloc_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *alloc_string(const char *text) __attribute__((returns_nonnull));
char *alloc_vprintf(const char *format, va_list args)
	__attribute__((returns_nonnull, format(printf, 1, 0)));
char *alloc_printf(const char *format, ...) __attribute__((returns_nonnull, format(printf, 1, 2)));
