// SPDX-License-Identifier: GPL-2.0-only
#include "events/dispatch.h"

#include "profile/fields.h"
#include "source/validate.h"

void events_init(struct events *events, struct processes *processes)
{
	*events = (struct events){ .segment = processes->segment };
	waits_init(&events->waits, processes);
	syscalls_init(&events->syscalls, processes->segment);
	probes_init(&events->probes, processes->segment);
}

void events_deinit(struct events *events)
{
	probes_deinit(&events->probes);
	syscalls_deinit(&events->syscalls);
	waits_deinit(&events->waits);
}

bool events_start(struct events *events, struct error *error)
{
	if (!waits_start(&events->waits, error) || !syscalls_start(&events->syscalls, error) ||
	    !probes_start(&events->probes, error))
		return false;
	probes_begin_segment(&events->probes);
	return true;
}

void events_begin_segment(struct events *events)
{
	waits_begin_segment(&events->waits);
	syscalls_begin_segment(&events->syscalls);
	probes_begin_segment(&events->probes);
}

size_t events_enable(struct events *events, const char *glob, bool on)
{
	return waits_enable(&events->waits, glob, on) +
	       syscalls_enable(&events->syscalls, glob, on) +
	       probes_enable(&events->probes, glob, on);
}

bool events_want(const struct events *events, const struct tracked_process *process,
		 const struct ringprof_sample *sample)
{
	const struct ringprof_syscall *call = sample_detail(sample);
	uint32_t command = events->segment->source->command_pid;

	if (!command || sample->record.pid != command || process->exec_time)
		return true;
	return sample->record.type == RINGPROF_RECORD_SYSCALL &&
	       call->flags & RINGPROF_SYSCALL_ENTRY;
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

static void describe_thread(struct profile *profile, const struct ringprof_thread_state *state,
			    struct event *event)
{
	struct field field = { profile_add_string(profile, "state"), FIELD_STRING,
			       profile_add_string(profile, state_name(state->letter)) };

	event->kind = profile_add_kind(
		profile, (struct kind){ profile_add_string(profile, KIND_THREAD), MEASURE_COUNT });
	event->weight = 1;
	event->fields = profile_add_fields(profile, &field, 1);
}

void events_take(struct events *events, const struct ringprof_sample *sample, struct stack *stack,
		 struct event *event)
{
	struct profile *profile = &events->segment->profile;
	bool keep = true;

	switch (sample->record.type) {
	case RINGPROF_RECORD_WAIT:
		keep = waits_describe(&events->waits, sample, stack, event);
		break;
	case RINGPROF_RECORD_WAKE:
		waits_note_waker(&events->waits, sample, stack);
		keep = false;
		break;
	case RINGPROF_RECORD_SYSCALL:
		syscalls_take(&events->syscalls, sample, stack, event);
		keep = false;
		break;
	case RINGPROF_RECORD_EVENT:
		keep = probes_describe(&events->probes, sample, event);
		break;
	default:
		describe_thread(profile, sample_detail(sample), event);
	}
	if (sample->record.flags & RINGPROF_SAMPLE_SHORTENED)
		profile->tallies[TALLY_SHORTENED]++;
	if (!keep)
		return;
	event->stack = profile_add_stack(profile, stack);
	vec_push(&profile->events, *event);
}
