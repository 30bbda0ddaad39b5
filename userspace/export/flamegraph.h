// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "profile/view.h"

/* One side of a comparison. Its weights are multiplied by `scale`: a third, for three runs. */
struct flamegraph_side {
	const struct view *view;
	double scale;
};

/*
 * Writes a flame graph whose colours show what grew and what shrank; stacks are matched by name.
 * The path "-" is standard output. After a failure, what was at the path is as it was.
 */
bool flamegraph_write_difference(struct flamegraph_side before, struct flamegraph_side after,
				 const char *path, struct error *error);
