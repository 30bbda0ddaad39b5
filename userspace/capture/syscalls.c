// SPDX-License-Identifier: GPL-2.0-only
#include "capture/syscalls.h"

#include "capture/records.h"
#include "profile/fields.h"

void syscalls_init(struct syscalls *syscalls, struct capture *capture)
{
	*syscalls = (struct syscalls){ .capture = capture };
}

void syscalls_deinit(struct syscalls *syscalls)
{
	syscalls->capture = NULL;
}

bool syscalls_start(struct syscalls *syscalls, struct error *error)
{
	struct capture *capture = syscalls->capture;
	struct ringprof_syscalls request = { .min_duration = capture->options->min_duration };

	if (!capture->options->syscalls.count)
		return true;
	memset(request.calls, RINGPROF_CALL_WANTED, sizeof(request.calls));

	int result = capture->source->control(capture->source, RINGPROF_IOC_SYSCALLS, &request);

	if (!result)
		return true;
	error_set(error, "cannot record system calls: %s", strerror(-result));
	return error_advise(error, "'ringprof doctor' and 'dmesg' may say why.");
}

void syscalls_begin_segment(struct syscalls *syscalls)
{
	(void)syscalls;
}

size_t syscalls_enable(struct syscalls *syscalls, const char *glob, bool on)
{
	(void)syscalls, (void)glob, (void)on;
	return 0;
}

bool syscalls_describe(struct syscalls *syscalls, const struct ringprof_sample *sample,
		       struct stack *stack, struct event *event)
{
	const struct ringprof_syscall *call = sample_detail(sample);
	struct profile *profile = &syscalls->capture->profile;
	struct field number = { profile_add_string(profile, "number"), FIELD_UNSIGNED,
				call->number };

	(void)stack;
	event->kind =
		profile_add_kind(profile, (struct kind){ profile_add_string(profile, KIND_SYSCALL),
							 MEASURE_DURATION });
	event->time = call->start + syscalls->capture->epoch;
	event->fields = profile_add_fields(profile, &number, 1);
	return true;
}
