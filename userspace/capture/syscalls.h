// SPDX-License-Identifier: GPL-2.0-only
/* System calls: the module's SYSCALL records, as events of KIND_SYSCALL. */
#pragma once

#include "capture/capture.h"

struct syscalls {
	struct capture *capture;
};

void syscalls_init(struct syscalls *syscalls, struct capture *capture);
void syscalls_deinit(struct syscalls *syscalls);
bool syscalls_start(struct syscalls *syscalls, struct error *error);
void syscalls_begin_segment(struct syscalls *syscalls);
size_t syscalls_enable(struct syscalls *syscalls, const char *glob, bool on);

/* Returns whether the event is to be kept. */
bool syscalls_describe(struct syscalls *syscalls, const struct ringprof_sample *sample,
		       struct stack *stack, struct event *event);
