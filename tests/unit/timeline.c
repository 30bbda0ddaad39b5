// SPDX-License-Identifier: GPL-2.0-only
#include "profile/timeline.h"
#include "check.h"

/* Whether the events are in order, and equal ones still in the order that they came in. */
static bool sorts_stably(size_t count, uint64_t times)
{
	struct event *events = alloc_zeroed(count, sizeof(*events));
	struct event_list list = { 0 };
	struct profile profile;
	bool sorted = true;

	profile_init(&profile);
	for (size_t i = 0; i < count; i++) {
		events[i].time = hash_word(i * 1000 + count) % times;
		vec_push(&list, &events[i]);
	}
	timeline_sort(&list, &profile);
	for (size_t i = 1; i < list.count; i++) {
		const struct event *a = list.items[i - 1], *b = list.items[i];

		sorted &= a->time < b->time || (a->time == b->time && a < b);
	}
	profile_deinit(&profile);
	vec_free(&list);
	free(events);
	return sorted;
}

TEST(any_number_of_events_sorts_stably)
{
	for (size_t count = 0; count < 300; count++) {
		CHECK(sorts_stably(count, 5));
		CHECK(sorts_stably(count, 1000));
	}
}
