// SPDX-License-Identifier: GPL-2.0-only
/* Hash tables. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/vec.h"

/* Eight bytes, at any alignment. */
static inline uint64_t load_word(const void *bytes)
{
	uint64_t word;

	memcpy(&word, bytes, sizeof(word));
	return word;
}

static inline uint64_t hash_word(uint64_t word)
{
	__uint128_t product = (__uint128_t)word * 0x9e3779b97f4a7c15;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(const void *data, size_t size);

/* A map from any 64-bit key to a value that is not zero: a number or a pointer. */
struct map {
	struct map_slot {
		uint64_t key;
		union {
			uint64_t value;
			void *pointer;
		};
	} * slots;
	size_t capacity, count;
};

/* The first slot to probe. The swap brings down the product's high bits, which are best mixed. */
static inline size_t map_home(uint64_t key, size_t mask)
{
	return __builtin_bswap64(key * 0x9e3779b97f4a7c15) & mask;
}

/* The key's slot, or the free one where it would go. The map must not be empty. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, at = map_home(key, mask);

	while (__builtin_expect(map->slots[at].key != key, 0) && map->slots[at].value)
		at = (at + 1) & mask;
	return &map->slots[at];
}

/* Zero or NULL where the key is absent. */
static inline uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->value : 0;
}

static inline void *map_get_pointer(const struct map *map, uint64_t key)
{
	return map->count ? map_probe(map, key)->pointer : NULL;
}

void map_put(struct map *map, uint64_t key, uint64_t value);
void map_put_pointer(struct map *map, uint64_t key, void *pointer);
/* Returns the pointer that the key had, or NULL. */
void *map_remove(struct map *map, uint64_t key);
void map_deinit(struct map *map);

/* Numbers keys from 0 as they come: a new key gets what `count` was before the call. */
static inline size_t map_number(struct map *map, uint64_t key)
{
	uint64_t value = map_get(map, key);

	if (!value)
		map_put(map, key, value = map->count + 1);
	return value - 1;
}

/* The loop may only remove `slot`'s own entry, and another may then take its place. */
#define map_for_each(slot, map)                                           \
	for (struct map_slot * (slot) = (map)->slots;                     \
	     (slot) && (slot) < (map)->slots + (map)->capacity; (slot)++) \
		if ((slot)->value)

struct interned {
	const void *data;
	uint32_t size, hash;
};

/* Gives each distinct byte string a number, from 0. Its copies never move, and end with a zero. */
struct interner {
	VEC(struct interned) entries;
	uint32_t *slots; /* an entry's number plus one */
	size_t capacity;
	struct arena arena;
};

/* The key is new if its number equals what entries.count was before the call. */
uint32_t interner_add(struct interner *interner, const void *data, size_t size);
bool interner_find(const struct interner *interner, const void *data, size_t size, uint32_t *id);
void interner_deinit(struct interner *interner);
