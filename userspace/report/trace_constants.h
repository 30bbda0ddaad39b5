// SPDX-License-Identifier: GPL-2.0-only
/* The names of the constants that the most common system calls take. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Prints "O_RDONLY|O_CLOEXEC", "SIGINT" or "0644". Returns false if no rule applies. */
bool trace_print_constant(const char *call, const char *argument, uint64_t value, FILE *out);
