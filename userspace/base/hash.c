// SPDX-License-Identifier: GPL-2.0-only
#include "base/hash.h"

uint64_t hash_bytes(const void *data, size_t size)
{
	const uint8_t *bytes = data;
	uint64_t hash = size + 0xd6e8feb86659fd93, rest = 0;

	if (size < 8) {
		for (size_t i = 0; i < size; i++)
			rest = rest << 8 | bytes[i];
		return hash_word(rest << 8 | size);
	}
	const uint8_t *last = bytes + size - 8;

	/* Each multiplication mixes two words. `left` is added in case the other factor is 0. */
	for (const uint8_t *pairs_end = bytes + (size - 1) / 16 * 16; bytes < pairs_end;
	     bytes += 16) {
		uint64_t left = hash ^ load_word(bytes);
		__uint128_t product =
			(__uint128_t)left * (load_word(bytes + 8) ^ 0x9e3779b97f4a7c15);

		hash = ((uint64_t)product ^ (uint64_t)(product >> 64)) + left;
	}
	if (bytes < last)
		hash = hash_word(hash ^ load_word(bytes));
	return hash_word(hash ^ load_word(last));
}

static __attribute__((noinline)) void map_grow(struct map *map)
{
	const size_t capacity = map->capacity ? map->capacity * 2 : 16;
	struct map_slot *slots = alloc_zeroed(capacity, sizeof(*slots));

	for (size_t i = 0, count = map->capacity; i < count; i++) {
		const struct map_slot *old = &map->slots[i];

		if (!old->value)
			continue;

		size_t at = map_home(old->key, capacity - 1);

		while (slots[at].value)
			at = (at + 1) & (capacity - 1);
		slots[at] = *old;
	}
	free(map->slots);
	map->slots = slots;
	map->capacity = capacity;
}

void map_put(struct map *map, uint64_t key, uint64_t value)
{
	if (map->count * 2 >= map->capacity)
		map_grow(map);
	struct map_slot *slot = map_probe(map, key);

	map->count += !slot->value;
	*slot = (struct map_slot){ .key = key, .value = value };
}

void map_put_pointer(struct map *map, uint64_t key, void *pointer)
{
	map_put(map, key, (uintptr_t)pointer);
}

void *map_remove(struct map *map, uint64_t key)
{
	void *removed = map_get_pointer(map, key);

	if (!removed)
		return NULL;
	size_t mask = map->capacity - 1, gap = (size_t)(map_probe(map, key) - map->slots);

	/* Move back each later entry that a probe would no longer reach across the gap. */
	for (size_t at = (gap + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		size_t home = map_home(map->slots[at].key, mask);

		if (((at - home) & mask) >= ((at - gap) & mask)) {
			map->slots[gap] = map->slots[at];
			gap = at;
		}
	}
	map->slots[gap] = (struct map_slot){ 0 };
	map->count--;
	return removed;
}

void map_deinit(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

static uint32_t *interner_probe(const struct interner *interner, const void *data, size_t size,
				uint32_t hash)
{
	size_t mask = interner->capacity - 1, at = hash & mask;

	for (; interner->slots[at]; at = (at + 1) & mask) {
		const struct interned *entry = &interner->entries.items[interner->slots[at] - 1];

		if (entry->hash == hash && entry->size == size &&
		    (!size || !memcmp(entry->data, data, size)))
			break;
	}
	return &interner->slots[at];
}

static void interner_grow(struct interner *interner)
{
	interner->capacity = interner->capacity ? interner->capacity * 4 : 64;
	free(interner->slots);
	interner->slots = alloc_zeroed(interner->capacity, sizeof(*interner->slots));

	size_t mask = interner->capacity - 1;

	for (uint32_t id = 0; id < interner->entries.count; id++) {
		size_t at = interner->entries.items[id].hash & mask;

		while (interner->slots[at])
			at = (at + 1) & mask;
		interner->slots[at] = id + 1;
	}
}

uint32_t interner_add(struct interner *interner, const void *data, size_t size)
{
	if (interner->entries.count * 2 >= interner->capacity)
		interner_grow(interner);

	uint32_t hash = (uint32_t)hash_bytes(data, size);
	uint32_t *slot = interner_probe(interner, data, size, hash);

	if (!*slot) {
		struct interned entry = { arena_copy(&interner->arena, data, size), (uint32_t)size,
					  hash };

		vec_push(&interner->entries, entry);
		*slot = (uint32_t)interner->entries.count;
	}
	return *slot - 1;
}

bool interner_find(const struct interner *interner, const void *data, size_t size, uint32_t *id)
{
	if (!interner->capacity)
		return false;
	uint32_t slot = *interner_probe(interner, data, size, (uint32_t)hash_bytes(data, size));

	*id = slot - 1;
	return slot != 0;
}

void interner_deinit(struct interner *interner)
{
	vec_free(&interner->entries);
	free(interner->slots);
	arena_deinit(&interner->arena);
	*interner = (struct interner){ 0 };
}
