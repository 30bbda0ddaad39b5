/* SPDX-License-Identifier: MIT */
/* vsnprintf(), but several times faster for plain formats. Nothing here is for programs to call. */
#ifndef RINGPROF_PRINT_H
#define RINGPROF_PRINT_H

#include <stdarg.h>

#include "channel.h"

#pragma GCC system_header

/* Writes the digits before `end`, and returns where they start. */
RINGPROF_INLINE_ char *ringprof_print_digits_(char *end, unsigned long long number, unsigned base)
{
	do
		*--end = "0123456789abcdef"[number % base];
	while (number /= base);
	return end;
}

/* Knows %s, and %d, %u and %x with l, ll or z. Returns the length, or -1 for any other format. */
RINGPROF_INLINE_ int ringprof_print_plain_(char *text, size_t size, const char *format,
					   va_list arguments)
{
	char *next = text, *last = text + size - 1, room[24], *end = room + sizeof(room) - 1;

	for (*end = 0; *format && next < last; format++) {
		unsigned long long number;
		const char *piece;
		int longs = 0;

		if (*format != '%') {
			*next++ = *format;
			continue;
		}
		for (format++; *format == 'l' || *format == 'z'; format++)
			longs++;
		if (*format == 'd') {
			long long value = longs > 1 ? va_arg(arguments, long long) :
					  longs	    ? va_arg(arguments, long) :
						      va_arg(arguments, int);

			number = (unsigned long long)value;
			piece = ringprof_print_digits_(end, value < 0 ? -number : number, 10);
			if (value < 0)
				*next++ = '-';
		} else if (*format == 'u' || *format == 'x') {
			number = longs > 1 ? va_arg(arguments, unsigned long long) :
				 longs	   ? va_arg(arguments, unsigned long) :
					     va_arg(arguments, unsigned);
			piece = *format == 'u' ? ringprof_print_digits_(end, number, 10) :
						 ringprof_print_digits_(end, number, 16);
		} else if (*format != 's' || longs || !(piece = va_arg(arguments, const char *))) {
			return -1;
		}
		while (*piece && next < last)
			*next++ = *piece++;
	}
	*next = 0;
	return (int)(next - text);
}

/* Returns the length of what there was room for. */
RINGPROF_OUTLINE_ size_t ringprof_print_(char *text, size_t size, const char *format,
					 va_list arguments)
{
	va_list copy;
	int length;

	__builtin_va_copy(copy, arguments);
	length = ringprof_print_plain_(text, size, format, copy);
	va_end(copy);
	if (length < 0) {
		int saved_errno = errno;

		length = vsnprintf(text, size, format, arguments);
		length = length < 0 ? snprintf(text, size, "%s", format) : length;
		errno = saved_errno;
	}
	return (size_t)length < size ? (size_t)length : size - 1;
}

#endif
