// SPDX-License-Identifier: GPL-2.0-only
/* From the linker's name for a function to the programmer's. Names are untrusted. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"

/* The length of a name less the suffixes of a compiler's clones, such as ".isra.0.cold". */
size_t demangle_length_without_clones(const char *name);

/*
 * A C++ name comes with its parameters, a Rust one without its hash, and a clone under the name of
 * its function. What cannot be demangled in bounded time and space stays as it is.
 */
const char *demangle(struct arena *arena, const char *name);
