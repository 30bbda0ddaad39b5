// SPDX-License-Identifier: GPL-2.0-only
#include "base/arena.h"

#include "base/vec.h"

enum { CHUNK_SIZE = 64 * 1024 };

struct arena_chunk {
	struct arena_chunk *next;
	char data[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
	size = (size + 7) & ~(size_t)7;
	if (size > arena->left || !arena->next) {
		size_t room = MAX(size, CHUNK_SIZE);
		struct arena_chunk *chunk = alloc_resize(NULL, 1, sizeof(*chunk) + room);

		chunk->next = arena->chunks;
		arena->chunks = chunk;
		arena->next = chunk->data;
		arena->left = room;
	}
	void *block = arena->next;

	arena->next += size;
	arena->left -= size;
	arena->size += size;
	return block;
}

void *arena_copy(struct arena *arena, const void *data, size_t size)
{
	char *copy = arena_alloc(arena, size + 1);

	if (size)
		memcpy(copy, data, size);
	copy[size] = '\0';
	return copy;
}

void arena_deinit(struct arena *arena)
{
	while (arena->chunks) {
		struct arena_chunk *chunk = arena->chunks;

		arena->chunks = chunk->next;
		free(chunk);
	}
	*arena = (struct arena){ 0 };
}
