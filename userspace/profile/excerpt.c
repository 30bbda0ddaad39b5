// SPDX-License-Identifier: GPL-2.0-only
#include "profile/excerpt.h"

#include "profile/copier.h"
#include "profile/fields.h"

void profile_excerpt(struct profile *profile, uint64_t since, struct profile *excerpt)
{
	struct copier copier;
	size_t kept = 0;

	profile_init(excerpt);
	copier_init(&copier, profile, excerpt, false);
	memcpy(excerpt->tallies, profile->tallies, sizeof(excerpt->tallies));
	for (uint32_t kind = 0; kind < profile->kinds.count; kind++)
		copy_kind(&copier, kind);
	vec_for_each(interval, &profile->intervals)
		if (interval->end >= since)
			vec_push(&excerpt->intervals,
				 (struct interval){
					 interval->start > since ? interval->start : since,
					 interval->end, copy_origin(&copier, interval->origin) });
	vec_for_each(event, &profile->events) {
		struct event copy = *event;

		if (event->time < since) {
			if (event_measure(profile, event) != MEASURE_DURATION ||
			    event->weight <= since - event->time)
				continue;
			copy.weight -= since - event->time;
			copy.time = since;
		}
		profile->events.items[kept++] = copy;
		copy.thread = copy_thread(&copier, copy.thread);
		copy.stack = copy_stack(&copier, copy.stack);
		copy.fields = 0;
		vec_push(&excerpt->events, copy);
	}
	profile->events.count = kept;
	copier_deinit(&copier);
}
