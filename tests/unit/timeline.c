// SPDX-License-Identifier: GPL-2.0-only
#include "profile/timeline.h"
#include "check.h"
#include "profile/excerpt.h"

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

TEST(an_excerpt_keeps_the_end_of_a_wait_that_began_before_it)
{
	struct profile profile, excerpt;

	profile_init(&profile);
	profile_add_origin(&profile, (struct origin){ 0 });
	profile_add_process(&profile, (struct process){ 0 });
	profile_add_thread(&profile, (struct thread){ 0 });
	profile_add_kind(&profile, (struct kind){ .measure = MEASURE_DURATION });
	vec_push(&profile.events, (struct event){ .time = 10, .weight = 90 });
	vec_push(&profile.events, (struct event){ .time = 20, .weight = 110 });
	profile_excerpt(&profile, 100, &excerpt);
	CHECK_INT(excerpt.events.count, 1);
	CHECK_INT(excerpt.events.items[0].time, 100);
	CHECK_INT(excerpt.events.items[0].weight, 30);
	profile_deinit(&excerpt);
	profile_deinit(&profile);
}
