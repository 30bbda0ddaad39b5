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

/* Merges two sorted neighbours from their ends, and stops when the second is used up. */
static void merge_runs(const struct event **items, size_t first, size_t second,
		       struct event_list *spare, const struct profile *profile)
{
	while (second && !comes_before(items[first + second - 1], items[first - 1], profile))
		second--;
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

/* Events are nearly in order, which makes this several times as fast as qsort() on millions. */
void timeline_sort(struct event_list *events, const struct profile *profile)
{
	const struct event **items = events->items;
	struct event_list spare = { 0 };

	for (size_t run = 1; run < events->count; run *= 2) {
		for (size_t middle = run; middle < events->count; middle += 2 * run) {
			size_t left = events->count - middle;

			if (comes_before(items[middle], items[middle - 1], profile))
				merge_runs(items + middle - run, run, left < run ? left : run,
					   &spare, profile);
		}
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
				*left -= time < *left ? time : *left;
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
	struct interner identities = { 0 };

	for (uint32_t i = 0; i < profile->threads.count; i++) {
		uint64_t identity = thread_identity(profile, i);

		list_of[i] = interner_add(&identities, &identity, sizeof(identity));
	}
	vec_for_each(event, &profile->events)
		if (event->kind == kind && window_overlap(window, event))
			vec_push(&lists[list_of[event->thread]], event);
	for (size_t i = 0; i < identities.entries.count; i++) {
		timeline_sort(&lists[i], profile);
		subtract_inner(profile, &lists[i], window, own);
		vec_free(&lists[i]);
	}
	interner_deinit(&identities);
	free(lists);
	free(list_of);
	return own;
}
