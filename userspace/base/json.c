// SPDX-License-Identifier: GPL-2.0-only
#include "base/json.h"

#include <assert.h>
#include <stdarg.h>

static void write_quoted(FILE *out, const char *text)
{
	putc_unlocked('"', out);
	for (; *text; text++) {
		unsigned char c = (unsigned char)*text;

		if (c == '"' || c == '\\')
			fprintf(out, "\\%c", c);
		else if (c < 0x20 || (c == '<' && (text[1] == '/' || text[1] == '!')))
			fprintf(out, "\\u%04x", c);
		else
			putc_unlocked(c, out);
	}
	putc_unlocked('"', out);
}

static void write_newline(const struct json *json)
{
	putc_unlocked('\n', json->out);
	for (unsigned int i = 0; json->readable && i < json->depth; i++)
		fputs_unlocked("  ", json->out);
}

static void write_mark(const struct json *json, char mark, bool spaced)
{
	putc_unlocked(mark, json->out);
	if (spaced && json->readable)
		putc_unlocked(' ', json->out);
}

/* Writes all that precedes a value. */
static void begin_value(struct json *json, const char *key)
{
	bool newline =
		json->needs_newline || (json->depth && json->levels[json->depth - 1].has_lines);

	if (json->needs_comma)
		write_mark(json, ',', !newline);
	if (newline)
		write_newline(json);
	if (key) {
		write_quoted(json->out, key);
		write_mark(json, ':', true);
	}
	json->needs_comma = true;
	json->needs_newline = false;
}

static void begin_level(struct json *json, const char *key, char opener, char closer)
{
	assert(json->depth < JSON_MAX_DEPTH);
	begin_value(json, key);
	putc_unlocked(opener, json->out);
	json->levels[json->depth++] = (struct json_level){ .closer = closer };
	json->needs_comma = false;
}

void json_object(struct json *json, const char *key)
{
	begin_level(json, key, '{', '}');
}

void json_array(struct json *json, const char *key)
{
	begin_level(json, key, '[', ']');
}

void json_end(struct json *json)
{
	struct json_level level = json->levels[--json->depth];

	if (level.has_lines)
		write_newline(json);
	putc_unlocked(level.closer, json->out);
	if (!json->depth)
		write_newline(json);
	json->needs_comma = true;
}

void json_lines(struct json *json)
{
	json->levels[json->depth - 1].has_lines = true;
}

void json_newline(struct json *json)
{
	json->needs_newline = true;
}

void json_string(struct json *json, const char *key, const char *text)
{
	begin_value(json, key);
	write_quoted(json->out, text);
}

void json_strings(struct json *json, const char *key, char *const *texts, size_t count)
{
	json_array(json, key);
	for (size_t i = 0; i < count; i++)
		json_string(json, NULL, texts[i]);
	json_end(json);
}

void json_uint(struct json *json, const char *key, uint64_t number)
{
	json_decimal(json, key, number, 0);
}

/* Most of a large export is numbers, and fprintf() would take most of its time. */
void json_decimal(struct json *json, const char *key, uint64_t number, int decimals)
{
	char reversed[24];
	int count = 0;

	begin_value(json, key);
	for (; number || count <= decimals; number /= 10)
		reversed[count++] = (char)('0' + number % 10);
	while (count--) {
		putc_unlocked(reversed[count], json->out);
		if (count && count == decimals)
			putc_unlocked('.', json->out);
	}
}

void json_number(struct json *json, const char *key, const char *format, ...)
{
	va_list args;

	begin_value(json, key);
	va_start(args, format);
	vfprintf(json->out, format, args);
	va_end(args);
}

void json_bool(struct json *json, const char *key, bool value)
{
	begin_value(json, key);
	fputs_unlocked(value ? "true" : "false", json->out);
}

void json_null(struct json *json, const char *key)
{
	begin_value(json, key);
	fputs_unlocked("null", json->out);
}
