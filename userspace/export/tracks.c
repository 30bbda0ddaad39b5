// SPDX-License-Identifier: GPL-2.0-only
#include "export/tracks.h"

#include "export/paths.h"
#include "profile/fields.h"

enum { FIRST_SPARE_ID = 10 * 1000 * 1000 }; /* Linux's pids end at 2^22 */

static int compare_tracks(const void *left, const void *right)
{
	const struct track *a = left, *b = right;

	if (a->process_weight != b->process_weight)
		return COMPARE(b->process_weight, a->process_weight);
	if (a->process != b->process)
		return COMPARE(a->process, b->process);
	return a->weight != b->weight ? COMPARE(b->weight, a->weight) : COMPARE(a->tid, b->tid);
}

static void gather_events(struct tracks *tracks, const struct view *view)
{
	const struct profile *profile = view->profile;
	uint64_t *weights = alloc_zeroed(profile->processes.count, sizeof(*weights));
	struct map numbers = { 0 };
	bool sampled = false;

	vec_for_each(event, &view->events)
		sampled |= event_measure(profile, *event) == MEASURE_SAMPLED;
	vec_for_each(event, &view->events) {
		const struct thread *thread = &profile->threads.items[(*event)->thread];
		size_t index = map_number(&numbers, thread_identity(profile, (*event)->thread));

		vec_extend(tracks, index + 1);

		struct track *track = &tracks->items[index];

		vec_push(&track->events, *event);
		track->process = &profile->processes.items[thread->process];
		track->tid = thread->tid;
		track->name = thread_name(profile, (*event)->thread);
		if (sampled && event_measure(profile, *event) != MEASURE_SAMPLED)
			continue;
		track->weight += (*event)->weight;
		weights[thread->process] += (*event)->weight;
	}
	vec_for_each(track, tracks) {
		track->process_weight = weights[track->process - profile->processes.items];
		timeline_sort(&track->events, profile);
	}
	map_deinit(&numbers);
	free(weights);
}

static uint32_t claim_id(struct tracks *tracks, uint32_t id)
{
	/* Viewers take 0 for the idle task, but here it may be the machine as a whole. */
	if (!id || id >= FIRST_SPARE_ID || map_get(&tracks->taken_ids, id))
		return tracks->spare_id++;
	map_put(&tracks->taken_ids, id, 1);
	return id;
}

void tracks_init(struct tracks *tracks, const struct view *view)
{
	*tracks = (struct tracks){ .spare_id = FIRST_SPARE_ID };
	gather_events(tracks, view);
	vec_sort(tracks, compare_tracks);
	vec_for_each(track, tracks) {
		uint32_t pid = track->process->pid;
		string_id name = track->process->name;

		track->process_name = name ? profile_string(view->profile, name) : track->name;
		track->starts_process =
			track == tracks->items || track[-1].process != track->process;
		track->pid = track->starts_process ? claim_id(tracks, pid) : track[-1].pid;
		track->tid = track->tid == pid ? track->pid : claim_id(tracks, track->tid);
	}
}

void tracks_deinit(struct tracks *tracks)
{
	vec_for_each(track, tracks)
		vec_free(&track->events);
	vec_free(tracks);
	map_deinit(&tracks->taken_ids);
}
