// SPDX-License-Identifier: GPL-2.0-only
#include "base/error.h"

#include "base/text.h"

void error_format(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
	error->remedy[0] = '\0';
}

void error_format_remedy(struct error *error, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(error->remedy, sizeof(error->remedy), format, args);
	va_end(args);
}

static void print_line(const char *prefix, const char *text)
{
	char line[1024];

	snprintf(line, sizeof(line), "%s", text);
	text_sanitize(line);
	fprintf(stderr, "%s%s\n", prefix, line);
}

void error_print(const struct error *error)
{
	print_line("ringprof: ", error->message);
	if (error->remedy[0])
		print_line("", error->remedy);
}

void warning_print(const char *format, ...)
{
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	print_line("ringprof: warning: ", text);
}
