// SPDX-License-Identifier: GPL-2.0-only
/* The colours of flame graphs. */
#pragma once

#include "export/paths.h"

/* What a legend calls it: "native", "Python", "kernel" and so on. Empty for "[truncated]". */
const char *palette_label(const struct path_node *node);
/* As "#rrggbb". The shade follows from the name, so a function looks the same everywhere. */
struct short_text palette_colour(const struct path_node *node);
/* Red for growth and blue for shrinkage, at full strength from a doubling or a halving. */
struct short_text palette_change(double before, double after);
