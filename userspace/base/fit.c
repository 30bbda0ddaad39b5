// SPDX-License-Identifier: GPL-2.0-only
#include "base/fit.h"

#include <stdbool.h>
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

static bool names_file(const char *word, size_t length)
{
	const char *dot = memrchr(word, '.', length);

	return *word != '-' && dot && dot > word && dot < word + length - 1 && dot[-1] != '/' &&
	       !memchr(dot, '/', length - (size_t)(dot - word)) && !memchr(word, '=', length);
}

/*
 * Goes through the words from the last, while the text is too wide. Without `paths` it leaves out
 * those that name no file, and with it their folders.
 */
static void shorten_words(char *text, size_t width, bool paths)
{
	size_t left = text_width(text);

	for (char *end = text + strlen(text); end > text && left > width;) {
		char *space = memrchr(text, ' ', (size_t)(end - text)),
		     *word = space ? space + 1 : text;
		char *slash = memrchr(word, '/', (size_t)(end - word)), *rest = word;

		if (paths && slash)
			rest = slash + 1;
		else if (!paths && space && !names_file(word, (size_t)(end - word)))
			rest = end + (!strncmp(end, " " DOTS, 1 + DOTS_WIDTH) ? 1 + DOTS_WIDTH : 0);
		if (rest - word > DOTS_WIDTH - (paths ? 0 : 1)) {
			for (const char *at = word; at < rest;)
				left -= take_character(&at);
			left += paths ? 0 : DOTS_WIDTH;
			if (paths)
				memmove(word, rest, strlen(rest) + 1);
			else
				elide(word, rest);
		}
		end = space ? space : text;
	}
}

static void shorten_command(char *text, size_t width)
{
	const char *slash = memrchr(text, '/', strcspn(text, " "));

	if (slash && text_width(text) > width)
		memmove(text, slash + 1, strlen(slash + 1) + 1);
	shorten_words(text, width, false);
	shorten_words(text, width, true);
}

void text_fit(char *text, size_t width, enum fit fit)
{
	enum { DEEPEST = 3 };

	if (fit == FIT_COMMAND) {
		shorten_command(text, width);
		fit = FIT_START;
	}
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
