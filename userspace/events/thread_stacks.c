// SPDX-License-Identifier: GPL-2.0-only
/* The stack of every thread at one moment, for `ringprof stacks`: events of KIND_THREAD. */
#include "events/handler.h"

static bool is_wanted(const struct event_settings *settings)
{
	return settings->every_thread;
}

static bool is_valid(const struct ringprof_sample *sample)
{
	return sample->detail_size >= sizeof(struct ringprof_thread_state);
}

static const char *state_name(char letter)
{
	switch (letter) {
	case 'R':
		return "running";
	case 'D':
		return "in uninterruptible sleep";
	case 'T':
	case 't':
		return "stopped";
	case 'S':
	case 'I':
	case 'P':
		return "sleeping";
	default:
		return "exiting";
	}
}

static bool take(void *state, const struct ringprof_sample *sample, struct stack *stack,
		 struct event *event)
{
	const struct ringprof_thread_state *thread = sample_detail(sample);
	struct segment *segment = ((struct handler *)state)->segment;
	struct field field = segment_text_field(segment, "state", state_name(thread->letter));

	(void)stack;
	event->kind = segment_kind(segment, KIND_THREAD, MEASURE_COUNT);
	event->weight = 1;
	event->fields = profile_add_fields(&segment->profile, &field, 1);
	return true;
}

const struct handler_type thread_stacks_handler = {
	.size = sizeof(struct handler),
	.is_wanted = is_wanted,
	.option = "'ringprof stacks'",
	.record_types = 1 << RINGPROF_RECORD_THREAD,
	.snapshots = 1 << RINGPROF_SNAPSHOT_THREADS,
	.is_valid = is_valid,
	.take = take,
};
