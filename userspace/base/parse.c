// SPDX-License-Identifier: GPL-2.0-only
#include "base/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

struct unit {
	const char *suffix;
	double factor;
};

static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, 10);
	*text = end;
	return !errno;
}

bool parse_number(const char *text, uint64_t *number)
{
	return take_number(&text, number) && !*text;
}

static bool parse_scaled(const char *text, const struct unit *units, uint64_t *result)
{
	char *suffix;
	double value = strtod(text, &suffix);

	if (suffix == text || suffix > text + strspn(text, "0123456789."))
		return false;
	for (; units->suffix; units++) {
		if (!strcasecmp(suffix, units->suffix) && value * units->factor < 0x1p62) {
			*result = (uint64_t)(value * units->factor + 0.5);
			return true;
		}
	}
	return false;
}

bool parse_size(const char *text, uint64_t *bytes)
{
	static const struct unit units[] = {
		{ "", 1 },	   { "B", 1 },	     { "K", 0x1p10 },	{ "KB", 0x1p10 },
		{ "KiB", 0x1p10 }, { "M", 0x1p20 },  { "MB", 0x1p20 },	{ "MiB", 0x1p20 },
		{ "G", 0x1p30 },   { "GB", 0x1p30 }, { "GiB", 0x1p30 }, { NULL, 0 },
	};

	return parse_scaled(text, units, bytes);
}

bool parse_duration(const char *text, uint64_t *nanoseconds)
{
	static const struct unit units[] = {
		{ "", 1e9 },  { "ns", 1 },   { "us", 1e3 },   { "ms", 1e6 },
		{ "s", 1e9 }, { "m", 60e9 }, { "h", 3600e9 }, { NULL, 0 },
	};

	return parse_scaled(text, units, nanoseconds);
}

bool parse_number_list(const char *text, uint32_t max, struct number_list *list)
{
	for (;; text++) {
		uint64_t first, last;

		if (!take_number(&text, &first))
			return false;
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, &last))
				return false;
		}
		if (first > last || last > max)
			return false;
		for (uint64_t number = first; number <= last; number++)
			vec_push(list, (uint32_t)number);
		if (*text != ',')
			return !*text;
	}
}

void word_list_split(struct word_list *list, const char *text)
{
	do {
		size_t length = strcspn(text, ",");

		vec_push(list, alloc_printf("%.*s", (int)length, text));
		text += length;
	} while (*text++);
}

void word_list_deinit(struct word_list *list)
{
	vec_for_each(word, list)
		free(*word);
	vec_free(list);
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

void word_list_sort(struct word_list *list)
{
	vec_sort(list, compare_words);
}
