// SPDX-License-Identifier: GPL-2.0-only
#include "base/fit.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

static const char *fitted(const char *text, size_t width, enum fit fit)
{
	static char buffer[256];

	snprintf(buffer, sizeof(buffer), "%s", text);
	text_fit(buffer, width, fit);
	return buffer;
}

TEST(names_lose_their_innermost_brackets_first)
{
	const char *name = "Map<pair<int, long>>::find(Key const&)";

	CHECK_STR(fitted(name, 38, FIT_NAME), name);
	CHECK_STR(fitted(name, 37, FIT_NAME), "Map<pair<..>>::find(Key const&)");
	CHECK_STR(fitted(name, 20, FIT_NAME), "Map<..>::find(..)");
	CHECK_STR(fitted(name, 14, FIT_NAME), "Map<..find(..)");
	CHECK_STR(fitted("Out<char>::operator<<(long)", 25, FIT_NAME), "Out<..>::operator<<(..)");
}

TEST(paths_keep_their_end_and_other_text_its_start)
{
	CHECK_STR(fitted("/usr/src/main.c", 9, FIT_END), "../main.c");
	CHECK_STR(fitted("return value;", 8, FIT_START), "return..");
}

TEST(nothing_is_too_wide_or_cut_inside_a_character)
{
	static const char *const texts[] = { "日本語の<関数>名(é)", "e\xcc\x81)))<<<((abc",
					     ">>>>>" };

	CHECK(setlocale(LC_CTYPE, "C.UTF-8"));
	CHECK_INT(text_width("日本e\xcc\x81"), 5);
	for (size_t i = 0; i < sizeof(texts) / sizeof(*texts); i++) {
		for (size_t width = 0; width < 24; width++) {
			for (enum fit fit = FIT_NAME; fit <= FIT_END; fit++) {
				const char *text = fitted(texts[i], width, fit);

				CHECK(text_width(text) <= width);
				CHECK(mbstowcs(NULL, text, 0) != (size_t)-1);
			}
		}
	}
}

TEST(commands_lose_options_and_folders_before_the_names_of_files)
{
	const char *command =
		"/usr/bin/cc -I ../include -DX=a.b src/net/parse.c -O2 -g -o out/parse.o";

	CHECK_STR(fitted(command, 62, FIT_COMMAND), command + strlen("/usr/bin/"));
	CHECK_STR(fitted(command, 38, FIT_COMMAND), "cc .. src/net/parse.c .. out/parse.o");
	CHECK_STR(fitted(command, 25, FIT_COMMAND), "cc .. parse.c .. parse.o");
	CHECK_STR(fitted(command, 16, FIT_COMMAND), "cc .. parse.c ..");
}
