// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <stdint.h>

/* A line in a function. A file that is unknown is empty, not NULL. */
struct source_location {
	const char *function, *file;
	uint32_t line;
};
