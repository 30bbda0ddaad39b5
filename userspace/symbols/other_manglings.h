// SPDX-License-Identifier: GPL-2.0-only
/*
 * The symbols of languages that do not mangle as C++ does. Each returns NULL, or a text to free().
 */
#pragma once

/* D, OCaml, Fortran's modules and Free Pascal, whose symbols no C program has. */
char *demangle_other(const char *name);
/* Ada's look like C's, so the caller must know the language. */
char *demangle_ada(const char *name);
