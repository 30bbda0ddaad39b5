// SPDX-License-Identifier: GPL-2.0-only
#include "base/clone_suffix.h"

#include <ctype.h>
#include <stdbool.h>

#include "base/vec.h"

static bool is_clone_suffix(const char *dot)
{
	static const struct {
		const char *word;
		bool needs_number; /* programmers use the word too */
	} suffixes[] = {
		{ "cold", false },   { "localalias", false }, { "part", true },
		{ "isra", false },   { "constprop", false },  { "lto_priv", false },
		{ "llvm", true },    { "specialized", true }, { "__uniq", false },
		{ "__part", false },
	};
	const char *word = dot + 1;
	size_t length = strcspn(word, ".");
	bool has_number = word[length] && isdigit((unsigned char)word[length + 1]);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (strlen(suffixes[i].word) == length && !memcmp(word, suffixes[i].word, length))
			return has_number || !suffixes[i].needs_number;
	return false;
}

size_t length_without_clone_suffix(const char *name)
{
	const char *first = strchrnul(name, '.');

	if (!*first)
		return (size_t)(first - name);

	const char *bracket = strstr(name, " [clone .");
	const char *end = bracket ? bracket : name + strlen(name);

	/* Two dots in a row are how Rust's older mangling writes "::". */
	for (const char *dot = first; dot && dot < end; dot = strchr(dot + 1, '.'))
		if (dot > name && dot[-1] != '.' && is_clone_suffix(dot))
			return (size_t)(dot - name);
	return (size_t)(end - name);
}
