// SPDX-License-Identifier: GPL-2.0-only
#include "export/palette.h"

#include <math.h>

struct tint {
	const char *label;
	uint32_t from, to; /* the ends of its range of shades */
};

static const struct tint *find_tint(const struct path_node *node)
{
	static const struct tint python = { "Python", 0x8fd487, 0xb2e08e },
				 java = { "Java", 0x5fcdbb, 0x7fd9d0 },
				 inlined_java = { "inlined Java", 0xb7ece0, 0xc6f0ec };
	static const struct tint tints[CATEGORY_COUNT] = {
		[CATEGORY_OTHER] = { "", 0xb8b8b8, 0xc4c4c4 },
		[CATEGORY_USER] = { "native", 0xf99176, 0xfbc282 },
		[CATEGORY_INLINED] = { "inlined", 0xf2dd78, 0xf5ec94 },
		[CATEGORY_KERNEL] = { "kernel", 0x80c3ea, 0x9bbdf0 },
		[CATEGORY_JIT] = { "JIT", 0xc0c27c, 0xc3cf8e },
		[CATEGORY_LABEL] = { "label", 0xbf9ce2, 0xcfa9e6 },
		[CATEGORY_THREAD] = { "thread", 0xb0b3c4, 0xc0c2d0 },
	};

	if (!strcmp(node->module, "[java]"))
		return node->category == CATEGORY_INLINED ? &inlined_java : &java;
	/* The module of a Python function is its source file. */
	if (node->category == CATEGORY_JIT && *node->module && strcmp(node->module, "[jit]") != 0)
		return &python;
	return &tints[node->category];
}

static struct short_text blend(uint32_t from, uint32_t to, double part)
{
	uint32_t colour = 0;

	for (int shift = 0; shift < 24; shift += 8)
		colour |= (uint32_t)lround((from >> shift & 0xff) * (1 - part) +
					   (to >> shift & 0xff) * part)
			  << shift;
	return text_format("#%06x", colour);
}

const char *palette_label(const struct path_node *node)
{
	return find_tint(node)->label;
}

struct short_text palette_colour(const struct path_node *node)
{
	const struct tint *tint = find_tint(node);
	uint32_t hash = 0;

	/* hash_bytes() may differ from run to run. */
	for (const char *at = node->name; *at; at++)
		hash = (hash ^ (uint8_t)*at) * 0x9e3779b1U >> 8;
	return blend(tint->from, tint->to, (hash % 64) / 63.0);
}

struct short_text palette_change(double before, double after)
{
	double change = 2 * fabs(after - before) / fmax(fmax(before, after), 1);

	return blend(0xe0e0e0, after > before ? 0xf7776e : 0x6eaef7, sqrt(fmin(1, change)));
}
