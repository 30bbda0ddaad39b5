// SPDX-License-Identifier: GPL-2.0-only
#include "profile/timeline.h"

static inline bool comes_before(const struct event *a, const struct event *b,
				const struct profile *profile)
{
	if (a->time != b->time)
		return a->time < b->time;
	if (a->weight != b->weight)
		return a->weight > b->weight;
	return profile_stack(profile, a->stack)->depth < profile_stack(profile, b->stack)->depth;
}

/* Merges two adjacent sorted runs, of `first` and `second` items. Only their overlap moves. */
static void merge_runs(const struct event **items, size_t first, size_t second,
		       struct event_list *spare, const struct profile *profile)
{
	if (!comes_before(items[first], items[first - 1], profile))
		return;
	for (size_t low = 1; low < second;) {
		size_t middle = (low + second) / 2;

		if (comes_before(items[first + middle], items[first - 1], profile))
			low = middle + 1;
		else
			second = middle;
	}
	spare->count = 0;
	vec_append(spare, items + first, second);
	while (second) {
		const struct event **last = &items[first + second - 1];

		if (first && comes_before(spare->items[second - 1], items[first - 1], profile))
			*last = items[--first];
		else
			*last = spare->items[--second];
	}
}

/*
 * A stable merge sort that does little work on events that are nearly in order, as these are. With
 * qsort(), a report on millions of calls takes twice as long.
 */
void timeline_sort(struct event_list *events, const struct profile *profile)
{
	const struct event **items = events->items;
	struct event_list spare = { 0 };

	/* Runs merge as soon as they are whole, while their events are in the cache. */
	for (size_t end = 2; end <= events->count; end += 2)
		for (size_t run = 1; !(end & run); run *= 2)
			merge_runs(items + end - 2 * run, run, run, &spare, profile);
	/* That leaves a run for each bit of the count. */
	for (size_t run = 1, tail = 0; run <= events->count; run *= 2) {
		if (events->count & run && tail)
			merge_runs(items + events->count - tail - run, run, tail, &spare, profile);
		tail += events->count & run;
	}
	vec_free(&spare);
}

static void subtract_inner(const struct profile *profile, const struct event_list *events,
			   struct window window, uint64_t *own)
{
	struct event_list open = { 0 };

	vec_for_each(item, events) {
		const struct event *event = *item;
		uint64_t time = window_overlap(window, event);

		own[event - profile->events.items] = time;
		for (; open.count; open.count--) {
			const struct event *outer = open.items[open.count - 1];
			uint64_t *left = &own[outer - profile->events.items];

			if (outer->time + outer->weight >= event->time + event->weight) {
				*left -= MIN(time, *left);
				break;
			}
		}
		vec_push(&open, event);
	}
	vec_free(&open);
}

uint64_t *timeline_own_times(const struct profile *profile, int kind, struct window window)
{
	uint64_t *own = alloc_zeroed(profile->events.count, sizeof(*own));
	uint32_t *list_of = alloc_zeroed(profile->threads.count, sizeof(*list_of));
	struct event_list *lists = alloc_zeroed(profile->threads.count, sizeof(*lists));
	struct map identities = { 0 };

	for (uint32_t i = 0; i < profile->threads.count; i++)
		list_of[i] = (uint32_t)map_number(&identities, thread_identity(profile, i));
	vec_for_each(event, &profile->events)
		if (event->kind == kind && window_overlap(window, event))
			vec_push(&lists[list_of[event->thread]], event);
	for (size_t i = 0; i < identities.count; i++) {
		timeline_sort(&lists[i], profile);
		subtract_inner(profile, &lists[i], window, own);
		vec_free(&lists[i]);
	}
	map_deinit(&identities);
	free(lists);
	free(list_of);
	return own;
}
