// SPDX-License-Identifier: GPL-2.0-only
#include "base/sort.h"

#include "base/hash.h"
#include "check.h"

struct item {
	uint64_t key, order;
};

TEST(any_number_of_keys_of_any_width_sorts_stably)
{
	static const uint64_t masks[] = { 0, 7, 0xfff0, UINT64_C(0x8000000000000101), UINT64_MAX };

	for (size_t count = 0; count < 10000; count = count * 3 + 1) {
		for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
			VEC(struct item) items = { 0 };

			for (uint64_t order = 0; order < count; order++)
				vec_push(&items,
					 (struct item){ hash_word(order) & masks[i], order });
			vec_sort_by_key(&items);
			vec_for_each(item, &items) {
				CHECK(item->key == (hash_word(item->order) & masks[i]));
				CHECK(item == items.items || item[-1].key < item->key ||
				      (item[-1].key == item->key && item[-1].order < item->order));
			}
			vec_free(&items);
		}
	}
}
