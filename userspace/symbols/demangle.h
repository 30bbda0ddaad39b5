// SPDX-License-Identifier: GPL-2.0-only
/* From the linker's name for a function to the programmer's. Names are untrusted. */
#pragma once

#include "base/arena.h"

/*
 * A C++ name comes with its parameters, a Rust one without its hash, and a clone under the name of
 * its function. What cannot be demangled in bounded time and space stays as it is.
 */
const char *demangle(struct arena *arena, const char *name);
