// SPDX-License-Identifier: GPL-2.0-only
#include "events/off_cpu.h"

#include <fnmatch.h>

#include "profile/fields.h"
#include "source/validate.h"

struct wake {
	uint64_t time;
	uint32_t stack;
};

void waits_init(struct waits *waits, struct processes *processes)
{
	*waits = (struct waits){ .segment = processes->segment, .processes = processes };
}

void waits_deinit(struct waits *waits)
{
	map_for_each(slot, &waits->wakes)
		free(slot->pointer);
	map_deinit(&waits->wakes);
}

static int configure(struct segment *segment, bool on)
{
	struct ringprof_waits request = {
		.min_duration = segment->options->min_wait,
		.flags = (on ? RINGPROF_WAITS_ON : 0) |
			 (segment->options->off_cpu_wakers ? RINGPROF_WAITS_WAKERS : 0),
	};

	return segment->source->control(segment->source, RINGPROF_IOC_WAITS, &request);
}

bool waits_start(struct waits *waits, struct error *error)
{
	int result = waits->segment->options->off_cpu ? configure(waits->segment, true) : 0;

	if (!result)
		return true;
	error_set(error, "cannot record off-CPU time: %s", strerror(-result));
	return error_advise(error, "'ringprof doctor' and 'dmesg' may say why.");
}

void waits_begin_segment(struct waits *waits)
{
	static const char *const states[] = {
		[RINGPROF_WAIT_SLEEP] = "sleep",	 [RINGPROF_WAIT_IO] = "io",
		[RINGPROF_WAIT_PREEMPTED] = "preempted", [RINGPROF_WAIT_THROTTLED] = "throttled",
		[RINGPROF_WAIT_SHORT] = STATE_SHORT,
	};
	struct profile *profile = &waits->segment->profile;

	if (!waits->segment->options->off_cpu)
		return;
	waits_deinit(waits);
	waits->kind =
		profile_add_kind(profile, (struct kind){ profile_add_string(profile, KIND_OFF_CPU),
							 MEASURE_DURATION });
	waits->state_field = profile_add_string(profile, "state");
	waits->waker_field = profile_add_string(profile, "waker");
	for (size_t i = 0; i < ARRAY_SIZE(states); i++)
		waits->states[i] = profile_add_string(profile, states[i]);
	waits->short_frame = 0;
}

size_t waits_enable(struct waits *waits, const char *glob, bool on)
{
	return waits->segment->options->off_cpu && !fnmatch(glob, KIND_OFF_CPU, 0) &&
	       !configure(waits->segment, on);
}

void waits_note_waker(struct waits *waits, const struct ringprof_sample *sample,
		      const struct stack *stack)
{
	const struct ringprof_wake *record = sample_detail(sample);
	struct wake *wake = map_get_pointer(&waits->wakes, record->thread_id);

	if (!wake) {
		wake = alloc_zeroed(1, sizeof(*wake));
		map_put_pointer(&waits->wakes, record->thread_id, wake);
	}
	*wake = (struct wake){ sample->record.time,
			       profile_add_stack(&waits->segment->profile, stack) };
}

static uint32_t short_frame(struct waits *waits)
{
	struct profile *profile = &waits->segment->profile;

	if (!waits->short_frame) {
		struct location name = { .function = profile_add_string(profile, "[short waits]") };
		uint32_t module =
			segment_add_module(waits->segment, MODULE_UNREAD, "[off-cpu]", "");

		waits->short_frame = profile_add_frame(profile, module, 0) + 1;
		profile_name_frame(profile, waits->short_frame - 1, 0, &name, 1);
	}
	return waits->short_frame - 1;
}

/* Returns how many fields it has filled in: at most two. */
static size_t describe_waker(struct waits *waits, uint32_t tid, const struct ringprof_wait *wait,
			     struct field *fields)
{
	struct profile *profile = &waits->segment->profile;
	struct wake *wake = map_get_pointer(&waits->wakes, tid);
	size_t count = 0;

	if (wait->flags & RINGPROF_WAIT_INTERRUPT)
		fields[count++] = (struct field){ waits->waker_field, FIELD_STRING,
						  profile_add_string(profile, "[interrupt]") };
	else
		fields[count++] = (struct field){ waits->waker_field, FIELD_THREAD,
						  processes_thread(waits->processes,
								   processes_find(waits->processes,
										  &wait->waker),
								   &wait->waker) };
	if (wake && wake->time == wait->waker.time) {
		fields[count++] = (struct field){ profile_add_string(profile, "waker_stack"),
						  FIELD_STACK, wake->stack };
		map_remove(&waits->wakes, tid);
		free(wake);
	}
	return count;
}

bool waits_describe(struct waits *waits, const struct ringprof_sample *sample, struct stack *stack,
		    struct event *event)
{
	const struct record_options *options = waits->segment->options;
	const struct ringprof_wait *wait = sample_detail(sample);
	struct profile *profile = &waits->segment->profile;
	struct field fields[4] = { { waits->state_field, FIELD_STRING,
				     waits->states[wait->state] } };
	bool open_start = wait->flags & RINGPROF_WAIT_OPEN_START,
	     open_end = wait->flags & RINGPROF_WAIT_OPEN_END;
	size_t count = 1;

	if (!options->off_cpu)
		return false;
	event->kind = waits->kind;
	event->time = wait->start + waits->segment->epoch;
	/* A flight recorder's files hold only the last of a long wait. */
	if (options->last && event->weight > options->last) {
		event->time += event->weight - options->last;
		event->weight = options->last;
		open_start = true;
	}
	if (wait->state == RINGPROF_WAIT_SHORT)
		stack->frames[stack->depth++] = short_frame(waits);
	if (wait->flags & RINGPROF_WAIT_WOKEN)
		count += describe_waker(waits, sample->record.tid, wait, fields + count);
	if (open_start || open_end)
		fields[count++] = (struct field){ profile_add_string(profile, "open"), FIELD_STRING,
						  profile_add_string(profile, !open_end	 ? "start" :
									      open_start ? "both" :
											   "end") };
	event->fields = profile_add_fields(profile, fields, count);
	return true;
}
