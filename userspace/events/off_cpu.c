// SPDX-License-Identifier: GPL-2.0-only
/* Off-CPU time: the module's WAIT and WAKE records, as events of KIND_OFF_CPU. */
#include <fnmatch.h>

#include "events/handler.h"

/* The segment's cache leads from a thread's id to its last wake, and from this key to a frame. */
#define SHORT_FRAME_KEY UINT64_MAX

/* A waker's stack, kept until the wait that it ends arrives. */
struct wake {
	uint64_t time;
	uint32_t stack;
};

static bool is_wanted(const struct event_settings *settings)
{
	return settings->off_cpu;
}

static int configure(const struct handler *handler, bool on)
{
	struct ringprof_waits request = {
		.min_duration = handler->settings->min_wait,
		.flags = (on ? RINGPROF_WAITS_ON : 0) |
			 (handler->settings->off_cpu_wakers ? RINGPROF_WAITS_WAKERS : 0),
	};

	return handler_control(handler, RINGPROF_IOC_WAITS, &request);
}

static bool start(void *state, struct error *error)
{
	struct handler *handler = state;
	int result = configure(handler, true);

	segment_declare_kind(handler->segment, KIND_OFF_CPU, MEASURE_DURATION);
	if (!result)
		return true;
	error_set(error, "cannot record off-CPU time: %s", strerror(-result));
	return error_advise(error, "'ringprof doctor' and 'dmesg' may say why.");
}

static size_t enable(void *state, const char *glob, bool on)
{
	return !fnmatch(glob, KIND_OFF_CPU, 0) && !configure(state, on);
}

static bool is_valid(const struct ringprof_sample *sample)
{
	const struct ringprof_wait *wait = sample_detail(sample);

	if (sample->record.type == RINGPROF_RECORD_WAKE)
		return sample->detail_size >= sizeof(struct ringprof_wake);
	return sample->detail_size >= sizeof(*wait) && wait->state <= RINGPROF_WAIT_SHORT;
}

static void keep_wake(struct handler *handler, const struct ringprof_sample *sample,
		      const struct stack *stack)
{
	const struct ringprof_wake *detail = sample_detail(sample);
	struct segment *segment = handler->segment;
	struct wake *wake = map_get_pointer(segment_cache(segment, handler), detail->thread_id);

	if (!wake) {
		wake = arena_alloc(&segment->arena, sizeof(*wake));
		map_put_pointer(segment_cache(segment, handler), detail->thread_id, wake);
	}
	*wake = (struct wake){ sample->record.time, profile_add_stack(&segment->profile, stack) };
}

static uint32_t short_waits_frame(struct handler *handler)
{
	struct segment *segment = handler->segment;
	struct map *cache = segment_cache(segment, handler);

	if (!map_get(cache, SHORT_FRAME_KEY))
		map_put(cache, SHORT_FRAME_KEY,
			1 + segment_add_pseudo_frame(segment, MODULE_UNREAD, "[off-cpu]", 0,
						     segment_constant(segment, "[short waits]")));
	return (uint32_t)map_get(cache, SHORT_FRAME_KEY) - 1;
}

/* Returns how many fields it has filled in: one or two. */
static size_t describe_waker(struct handler *handler, uint32_t tid,
			     const struct ringprof_wait *wait, struct field *fields)
{
	struct segment *segment = handler->segment;
	const struct wake *wake = map_get_pointer(segment_cache(segment, handler), tid);

	if (wait->flags & RINGPROF_WAIT_INTERRUPT) {
		fields[0] = segment_text_field(segment, "waker", "[interrupt]");
	} else {
		struct tracked_process *waker = processes_find(handler->processes, &wait->waker);

		fields[0] =
			segment_field(segment, "waker", FIELD_THREAD,
				      processes_thread(handler->processes, waker, &wait->waker));
	}
	if (!wake || wake->time != wait->waker.time)
		return 1;
	fields[1] = segment_field(segment, "waker_stack", FIELD_STACK, wake->stack);
	return 2;
}

static void describe_wait(struct handler *handler, const struct ringprof_sample *sample,
			  struct stack *stack, struct event *event)
{
	static const char *const states[] = {
		[RINGPROF_WAIT_SLEEP] = "sleep",	 [RINGPROF_WAIT_IO] = "io",
		[RINGPROF_WAIT_PREEMPTED] = "preempted", [RINGPROF_WAIT_THROTTLED] = "throttled",
		[RINGPROF_WAIT_SHORT] = STATE_SHORT,
	};
	const struct ringprof_wait *wait = sample_detail(sample);
	struct segment *segment = handler->segment;
	uint64_t max_wait = handler->settings->max_wait;
	struct field fields[4] = { segment_text_field(segment, "state", states[wait->state]) };
	bool open_start = wait->flags & RINGPROF_WAIT_OPEN_START;
	size_t count = 1;

	event->kind = segment_kind(segment, KIND_OFF_CPU, MEASURE_DURATION);
	event->time = wait->start + segment->epoch;
	if (max_wait && event->weight > max_wait) {
		event->time += event->weight - max_wait;
		event->weight = max_wait;
		open_start = true;
	}
	if (wait->state == RINGPROF_WAIT_SHORT)
		stack->frames[stack->depth++] = short_waits_frame(handler);
	if (wait->flags & RINGPROF_WAIT_WOKEN)
		count += describe_waker(handler, sample->record.tid, wait, fields + count);
	if (wait->flags & RINGPROF_WAIT_OPEN_END)
		fields[count++] = segment_text_field(segment, "open", open_start ? "both" : "end");
	else if (open_start)
		fields[count++] = segment_text_field(segment, "open", "start");
	event->fields = profile_add_fields(&segment->profile, fields, count);
}

static bool take(void *state, const struct ringprof_sample *sample, struct stack *stack,
		 struct event *event)
{
	if (sample->record.type == RINGPROF_RECORD_WAKE) {
		keep_wake(state, sample, stack);
		return false;
	}
	describe_wait(state, sample, stack, event);
	return true;
}

const struct handler_type off_cpu_handler = {
	.size = sizeof(struct handler),
	.is_wanted = is_wanted,
	.start = start,
	.enable = enable,
	.option = "--off-cpu",
	.has_bursts = true,
	.record_types = 1 << RINGPROF_RECORD_WAIT | 1 << RINGPROF_RECORD_WAKE,
	.snapshots = 1 << RINGPROF_SNAPSHOT_WAITS,
	.is_valid = is_valid,
	.take = take,
};
