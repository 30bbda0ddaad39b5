// SPDX-License-Identifier: GPL-2.0-only
#include "report/fit.h"

#include <string.h>
#include <wchar.h>

#define DOTS ".."
enum { DOTS_WIDTH = sizeof(DOTS) - 1 };

/* Steps over one character. One that the locale does not know is taken to be narrow. */
static size_t take_character(const char **text)
{
	const char *start = (*text)++;
	wchar_t character;

	if (!(*start & 0x80))
		return 1;
	while ((**text & 0xc0) == 0x80)
		(*text)++;

	size_t size = (size_t)(*text - start);

	if (mbrtowc(&character, start, size, &(mbstate_t){ 0 }) != size || wcwidth(character) < 0)
		return 1;
	return (size_t)wcwidth(character);
}

size_t text_width(const char *text)
{
	size_t width = 0;

	while (*text)
		width += take_character(&text);
	return width;
}

/* +1 where a bracket opens and -1 where one closes; the signs in operator<< and -> are neither. */
static int nesting_at(const char *text, const char *at)
{
	static const char word[] = "operator";
	const char *run = at;

	if (*at == '(' || *at == ')')
		return *at == '(' ? 1 : -1;
	if (*at != '<' && *at != '>')
		return 0;
	while (run > text && at - run < 2 && strchr("<>=-", run[-1]))
		run--;
	if ((size_t)(run - text) >= strlen(word) &&
	    !strncmp(run - strlen(word), word, strlen(word)))
		return 0;
	return *at == '<' ? 1 : at > text && at[-1] == '-' ? 0 : -1;
}

/* Replaces from `start` up to `end`, which are at least DOTS_WIDTH bytes apart. */
static void elide(char *start, const char *end)
{
	memset(start, '.', DOTS_WIDTH);
	memmove(start + DOTS_WIDTH, end, strlen(end) + 1);
}

/* Empties brackets that are nested exactly so deep. */
static void empty_brackets(char *text, int level)
{
	char *opened = NULL;
	int depth = 0;

	for (char *at = text; *at; at++) {
		int step = nesting_at(text, at);

		depth += step;
		if (step > 0 && depth == level)
			opened = at + 1;
		if (step < 0 && depth == level - 1 && opened) {
			/* Rust's <T as Trait>::method starts with what matters most. */
			if (at - opened > DOTS_WIDTH && opened != text + 1) {
				elide(opened, at);
				at = opened + DOTS_WIDTH;
			}
			opened = NULL;
		}
	}
}

void text_fit(char *text, size_t width, enum fit fit)
{
	enum { DEEPEST = 3 };

	for (int level = DEEPEST; fit == FIT_NAME && level && text_width(text) > width; level--)
		empty_brackets(text, level);

	size_t left = text_width(text);

	if (left <= width)
		return;
	if (width <= DOTS_WIDTH) {
		*text = '\0';
		return;
	}

	size_t room = width - DOTS_WIDTH;
	size_t head = fit == FIT_START ? room : fit == FIT_END ? 0 : room / 3;
	const char *start = text, *end = text;

	for (size_t step; (step = take_character(&end)) <= head; start = end) {
		head -= step;
		room -= step;
		left -= step;
	}
	for (end = start; *end && left > (fit == FIT_START ? 0 : room);)
		left -= take_character(&end);
	elide(text + (start - text), end);
}
