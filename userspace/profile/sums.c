// SPDX-License-Identifier: GPL-2.0-only
#include "profile/sums.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "profile/copier.h"
#include "profile/decoder.h"
#include "profile/fields.h"
#include "profile/reader.h"
#include "profile/timeline.h"

/* So many are kept as they are. A timeline is worth more memory. */
enum { FEW_FRAMES = 1 << 17, FEW_EVENTS = 1 << 18, FEW_TIMED_EVENTS = 1 << 20, FEWEST_STEPS = 8 };

struct summer {
	struct profile *total;
	const struct filter *filter;
	unsigned details;
	struct window window;
	uint64_t step;			 /* for DETAIL_TIMES; 0 while times are exact */
	size_t total_room, segment_room; /* events that each may have before they are summed */
	bool has_summed;
	bool has_segment;
	struct map stand_ins; /* by a name and whether it passes the filter: a thread plus one */
	const char *exceeded; /* a limit */
};

static bool explains_stalls(const struct summer *summer, const struct profile *profile)
{
	return summer->details & DETAIL_STALLS &&
	       kind_find(profile, KIND_STALL, MEASURE_DURATION) >= 0;
}

/* Calls nest by their times, and a stall is explained by the events during it. */
static bool needs_times(const struct summer *summer, const struct profile *profile)
{
	return explains_stalls(summer, profile) ||
	       kind_find(profile, KIND_CALL, MEASURE_DURATION) >= 0;
}

/* Blanks what the output does not need. Returns false if the event must stay as it is. */
static bool simplify(const struct summer *summer, bool lasts, struct event *event)
{
	struct window window = summer->window;

	if (event->time >= window.to ||
	    (event->time < window.from && !(lasts && window_overlap(window, event)))) {
		*event = (struct event){ window.to, event->weight, .kind = event->kind };
		return true;
	}
	if (lasts && (window.from || window.to < UINT64_MAX ||
		      (summer->step && event->weight > summer->step)))
		return false;
	event->time = MAX(summer->step ? event->time - event->time % summer->step : 0, window.from);
	if (!(summer->details & DETAIL_TASKS) && !summer->filter->cpus.count)
		event->cpu = 0;
	return true;
}

static void sum_once(const struct summer *summer, struct profile *profile)
{
	const size_t count = profile->events.count, counted = profile->event_counts.count;
	const size_t mask = SIZE_MAX >> __builtin_clzl(count + count / 2 + 1);
	uint32_t *slots = alloc_zeroed(mask + 1, sizeof(*slots)); /* an event's index plus one */
	struct event *events = profile->events.items;
	size_t kept = 0;

	vec_extend(&profile->event_counts, count);
	for (size_t i = 0; i < count; i++) {
		uint64_t *counts = profile->event_counts.items, own = i < counted ? counts[i] : 1;
		struct event key = events[i];
		uint64_t weight = key.weight;
		uint32_t *slot = &(uint32_t){ 0 };

		if (simplify(summer, event_measure(profile, &key) == MEASURE_DURATION, &key)) {
			key.weight = summer->details & DETAIL_WEIGHTS ? weight / own : 0;
			for (size_t at = hash_bytes(&key, sizeof(key)) & mask; *(slot = &slots[at]);
			     at = (at + 1) & mask) {
				struct event other = events[*slot - 1];

				other.weight = summer->details & DETAIL_WEIGHTS ?
						       other.weight / counts[*slot - 1] :
						       0;
				if (!memcmp(&other, &key, sizeof(key)))
					break;
			}
		}
		if (!*slot) {
			key.weight = counts[kept] = 0;
			events[kept] = key;
			*slot = (uint32_t)++kept;
		}
		events[*slot - 1].weight += weight;
		counts[*slot - 1] += own;
	}
	profile->events.count = profile->event_counts.count = kept;
	free(slots);
}

/* Times get coarser before the room grows. */
static void make_room(struct summer *summer, struct profile *profile, size_t *room)
{
	if (profile->events.count <= *room || needs_times(summer, profile) ||
	    needs_times(summer, summer->total))
		return;

	uint64_t coarsest =
		(MAX(profile_end(profile), profile_end(summer->total)) -
		 profile_start(summer->total->intervals.count ? summer->total : profile)) /
		FEWEST_STEPS;

	summer->has_summed = true;
	if (summer->details & DETAIL_TIMES && !summer->step)
		summer->step = NS_PER_MS;
	sum_once(summer, profile);
	while (summer->step && summer->step < coarsest / 2 &&
	       profile->events.count > *room / 4 * 3) {
		summer->step *= 2;
		sum_once(summer, profile);
	}
	*room = MAX(*room, profile->events.count / 3 * 4);
}

static void take_block(void *context, struct profile *segment)
{
	struct summer *summer = context;

	make_room(summer, segment, &summer->segment_room);
	if (summer->total->events.count + segment->events.count > LIMIT_EVENTS)
		summer->exceeded = "over 200 million events";
	if (summer->exceeded)
		segment->events.count = segment->event_counts.count = 0;
}

/*
 * Where only its name matters, one thread stands in for all of that name. --comm also looks at the
 * name of the process, which a later segment may change.
 */
static void copy_tasks(struct summer *summer, struct copier *copier)
{
	const struct profile *segment = copier->from;
	bool keeps_all = !summer->has_summed || summer->details & DETAIL_TASKS ||
			 summer->filter->comms.count || needs_times(summer, segment);

	for (uint32_t id = 0; keeps_all && id < segment->processes.count; id++)
		copy_process(copier, id);
	for (uint32_t id = 0; id < segment->threads.count; id++) {
		const struct thread *thread = &segment->threads.items[id];
		uint64_t key = (uint64_t)copy_string(copier, thread->name) << 1 |
			       filter_passes_thread(summer->filter, segment, thread);

		copier->threads[id] = keeps_all ? 0 : (uint32_t)map_get(&summer->stand_ins, key);
		if (!copier->threads[id])
			map_put(&summer->stand_ins, key, copy_thread(copier, id) + 1);
	}
}

static void copy_events(struct copier *copier)
{
	const struct profile *segment = copier->from;
	struct profile *total = copier->to;
	uint16_t *kinds = alloc_zeroed(segment->kinds.count, sizeof(*kinds));

	for (uint32_t id = 0; id < segment->kinds.count; id++)
		kinds[id] = copy_kind(copier, id);
	for (uint32_t id = 0; id < profile_stack_count(segment); id++)
		copy_stack(copier, id);
	while (segment->event_counts.count && total->event_counts.count < total->events.count)
		vec_push(&total->event_counts, 1);
	vec_append(&total->event_counts, segment->event_counts.items, segment->event_counts.count);
	vec_for_each(event, &segment->events)
		vec_push(&total->events, (struct event){ event->time, event->weight,
							 copy_thread(copier, event->thread),
							 copy_stack(copier, event->stack),
							 copy_fields(copier, event->fields),
							 kinds[event->kind], event->cpu });
	free(kinds);
}

static void merge(struct summer *summer, const struct profile *segment)
{
	struct profile *total = summer->total;
	struct copier copier;

	copier_init(&copier, segment, total,
		    summer->has_summed || total->frames.count > FEW_FRAMES);
	for (uint32_t id = 0; id < segment->origins.count; id++)
		copy_origin(&copier, id);
	vec_for_each(interval, &segment->intervals)
		vec_push(&total->intervals,
			 (struct interval){ interval->start, interval->end,
					    copy_origin(&copier, interval->origin) });
	copy_tasks(summer, &copier);
	copy_events(&copier);
	copier_deinit(&copier);
	for (size_t i = 0; i < TALLY_COUNT; i++)
		total->tallies[i] += segment->tallies[i];
	/* A warning of damage comes last, and must be kept. */
	vec_for_each(warning, &segment->warnings) {
		if (warning + 1 == segment->warnings.items + segment->warnings.count &&
		    profile_is_damaged(segment))
			total->warnings.count =
				MIN(total->warnings.count, PROFILE_MAX_WARNINGS - 1);
		profile_add_warning(total, profile_string(segment, *warning));
	}
	total->named_frames.count = total->changed_processes.count = 0;
}

static void take_segment(void *context, struct profile *segment)
{
	struct summer *summer = context;
	struct profile empty = *summer->total;

	if (summer->total->kinds.count + segment->kinds.count > PROFILE_MAX_KINDS)
		summer->exceeded = "over 65,535 kinds of event";
	if (summer->exceeded)
		return;
	if (!summer->has_segment) {
		summer->has_segment = true;
		*summer->total = *segment;
		*segment = empty;
	} else {
		merge(summer, segment);
	}
	make_room(summer, summer->total, &summer->total_room);
}

static void drop_events(void *context, struct profile *segment)
{
	(void)context;
	segment->events.count = 0;
}

static void widen_extent(void *context, struct profile *segment)
{
	struct window *extent = context;

	vec_for_each(interval, &segment->intervals)
		*extent = (struct window){ MIN(interval->start, extent->from),
					   MAX(interval->end, extent->to) };
}

/* A pipe cannot be read twice. */
static bool are_regular(char *const *paths, size_t count)
{
	struct stat status;

	for (size_t i = 0; i < count; i++)
		if (!strcmp(paths[i], "-") || stat(paths[i], &status) || !S_ISREG(status.st_mode))
			return false;
	return true;
}

/* A time range may count from the start or the end of all the files. */
static struct window find_window(char *const *paths, size_t count, const struct filter *filter)
{
	struct window extent = { UINT64_MAX, 0 };
	const struct follower follower = { drop_events, &extent, widen_extent, .is_quiet = true };
	struct error told_later;

	for (size_t i = 0; i < count; i++)
		profile_follow(paths[i], &follower, &told_later);
	extent.from = MIN(extent.from, extent.to);
	return (struct window){ moment_resolve(filter->from, extent.from, extent.to, 0),
				moment_resolve(filter->to, extent.from, extent.to, UINT64_MAX) };
}

static bool read_all(struct summer *summer, char *const *paths, size_t count, size_t room,
		     bool is_quiet, struct error *error)
{
	const struct follower follower = { take_block, summer, take_segment, is_quiet };
	bool is_read = true;

	profile_init(summer->total);
	summer->total_room = summer->segment_room = room;
	for (size_t i = 0; is_read && i < count; i++)
		is_read = profile_follow(paths[i], &follower, error) &&
			  (!summer->exceeded || profile_refuse(paths[i], summer->exceeded, error));
	if (summer->step && !needs_times(summer, summer->total))
		sum_once(summer, summer->total);
	summer->total->time_step = summer->step;
	map_deinit(&summer->stand_ins);
	return is_read;
}

bool profile_read_sums(struct profile *profile, char *const *paths, size_t count,
		       const struct filter *filter, unsigned details, struct error *error)
{
	const struct summer fresh = { profile, filter, details, .window = { 0, UINT64_MAX } };
	struct summer summer = fresh;
	bool has_range = filter->from.form || filter->to.form;
	size_t room = details & DETAIL_TIMES ? FEW_TIMED_EVENTS : FEW_EVENTS;

	if ((has_range || details & DETAIL_STALLS) && !are_regular(paths, count))
		room = SIZE_MAX;
	else if (has_range)
		summer.window = find_window(paths, count, filter);
	if (!read_all(&summer, paths, count, room, false, error))
		return false;
	if (!summer.has_summed || !explains_stalls(&summer, profile))
		return true;

	/* A stall is written when it ends, by when the events during it may have been summed. */
	profile_deinit(profile);
	summer = fresh;
	return read_all(&summer, paths, count, SIZE_MAX, true, error);
}
