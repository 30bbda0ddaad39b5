// SPDX-License-Identifier: GPL-2.0-only
/* A compiler names its specialized or split copies of a function by adding suffixes. */
#pragma once

#include <stddef.h>

/*
 * The length of a function's name without such suffixes, as in "parse.isra.0.cold" or
 * "parse(int) [clone .isra.0]". A name with other dots, such as Go's "main.part", stays whole.
 */
size_t length_without_clone_suffix(const char *name);
