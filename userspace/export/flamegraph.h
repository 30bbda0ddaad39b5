// SPDX-License-Identifier: GPL-2.0-only
/* Flame graphs: a page to work in, or a still picture. Each shows one side, or an old and a new. */
#pragma once

#include <stdio.h>

#include "export/paths.h"

/* Its weights are multiplied by `scale`: a third, for three runs. */
struct flamegraph_side {
	const struct view *view;
	double scale;
};

/*
 * Colours show what grew and what shrank; stacks are matched by name. The path "-" is standard
 * output. After a failure, what was at the path is as it was.
 */
bool flamegraph_write_difference(const struct flamegraph_side sides[2], const char *path,
				 struct error *error);

void flamegraph_write_html(const struct flamegraph_side *sides, size_t count, FILE *out);
void flamegraph_write_svg(const struct flamegraph_side *sides, size_t count, FILE *out);

/* The rest is what those two share. free() the subtitle. */
char *flamegraph_subtitle(const struct flamegraph_side *sides, size_t count);
/* What amounts are shown as. Samples at two rates can only be compared as times. */
enum measure flamegraph_measure(const struct flamegraph_side *sides, size_t count);
/* An empty set, with the settings that suit the sides. */
struct paths flamegraph_paths(const struct flamegraph_side *sides, size_t count);
