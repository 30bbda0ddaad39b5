// SPDX-License-Identifier: GPL-2.0-only
#include "profile/excerpt.h"

#include "profile/fields.h"

struct copier {
	const struct profile *from;
	struct profile *to;
	struct map frames, stacks, threads; /* from an index to its copy's, plus one */
	struct stack *stack;
};

static uint32_t copy_once(struct copier *copier, struct map *copies, uint32_t id,
			  uint32_t (*copy)(struct copier *copier, uint32_t id))
{
	if (!map_get(copies, id))
		map_put(copies, id, (uint64_t)copy(copier, id) + 1);
	return (uint32_t)(map_get(copies, id) - 1);
}

static void copy_string(struct copier *copier, string_id *id)
{
	*id = profile_add_string(copier->to, profile_string(copier->from, *id));
}

static uint32_t copy_frame(struct copier *copier, uint32_t id)
{
	const struct frame *frame = &copier->from->frames.items[id];
	struct module module = copier->from->modules.items[frame->module];
	struct location locations[PROFILE_MAX_LOCATIONS];

	copy_string(copier, &module.path);
	copy_string(copier, &module.build_id);
	for (size_t i = 0; i < frame->location_count; i++) {
		locations[i] = copier->from->locations.items[frame->first_location + i];
		copy_string(copier, &locations[i].function);
		copy_string(copier, &locations[i].file);
	}
	id = profile_add_frame(copier->to, profile_add_module(copier->to, module), frame->address);
	profile_name_frame(copier->to, id, frame->symbol_offset, locations, frame->location_count);
	return id;
}

static uint32_t copy_stack(struct copier *copier, uint32_t id)
{
	const struct stack *stack = profile_stack(copier->from, id);

	*copier->stack = *stack;
	for (size_t i = 0; i < stack->depth; i++)
		copier->stack->frames[i] =
			copy_once(copier, &copier->frames, stack->frames[i], copy_frame);
	return profile_add_stack(copier->to, copier->stack);
}

static uint32_t copy_origin(struct copier *copier, uint32_t id)
{
	struct origin origin = copier->from->origins.items[id];
	string_id *strings[] = { &origin.host,	      &origin.kernel,  &origin.source,
				 &origin.recorder,    &origin.command, &origin.tags,
				 &origin.architecture };

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		copy_string(copier, strings[i]);
	return profile_add_origin(copier->to, origin);
}

static uint32_t copy_thread(struct copier *copier, uint32_t id)
{
	struct thread thread = copier->from->threads.items[id];
	struct process process = copier->from->processes.items[thread.process];

	process.origin = copy_origin(copier, process.origin);
	copy_string(copier, &process.name);
	copy_string(copier, &process.command);
	thread.process = profile_add_process(copier->to, process);
	copy_string(copier, &thread.name);
	copy_string(copier, &thread.cgroup);
	return profile_add_thread(copier->to, thread);
}

void profile_excerpt(struct profile *profile, uint64_t since, struct profile *excerpt)
{
	struct copier copier = { .from = profile, .to = excerpt, .stack = stack_create() };
	size_t kept = 0;

	profile_init(excerpt);
	memcpy(excerpt->tallies, profile->tallies, sizeof(excerpt->tallies));
	vec_for_each(kind, &profile->kinds) {
		struct kind copy = *kind;

		copy_string(&copier, &copy.name);
		profile_add_kind(excerpt, copy);
	}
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
		copy.thread = copy_once(&copier, &copier.threads, copy.thread, copy_thread);
		copy.stack = copy_once(&copier, &copier.stacks, copy.stack, copy_stack);
		copy.fields = 0;
		vec_push(&excerpt->events, copy);
	}
	profile->events.count = kept;
	map_deinit(&copier.frames);
	map_deinit(&copier.stacks);
	map_deinit(&copier.threads);
	free(copier.stack);
}
