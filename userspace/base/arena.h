// SPDX-License-Identifier: GPL-2.0-only
/* Many small allocations that never move and are freed together. A zeroed arena is empty. */
#pragma once

#include <stddef.h>

struct arena {
	struct arena_chunk *chunks;
	char *next;
	size_t left;
	size_t size; /* bytes handed out */
};

/* Uninitialised, and aligned to 8 bytes. */
void *arena_alloc(struct arena *arena, size_t size);
/* A copy, followed by a zero byte. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
void arena_deinit(struct arena *arena);
