// SPDX-License-Identifier: GPL-2.0-only
/* System calls: the module's SYSCALL records, as events of KIND_SYSCALL. */
#pragma once

#include "track/segment.h"

struct syscalls {
	struct segment *segment;
	struct ringprof_syscalls chosen;  /* by the options */
	struct ringprof_syscalls enabled; /* of those, at present */
	VEC(struct exec_half) halves;
	bool command_has_run;

	/* Of the open segment. */
	struct map calls; /* from a call's width and number to its struct known_call */
	uint16_t kind;
	string_id name_field, result_field, error_field;
};

void syscalls_init(struct syscalls *syscalls, struct segment *segment);
void syscalls_deinit(struct syscalls *syscalls);
bool syscalls_start(struct syscalls *syscalls, struct error *error);
void syscalls_begin_segment(struct syscalls *syscalls);
/* Returns how many of the chosen calls match. */
size_t syscalls_enable(struct syscalls *syscalls, const char *glob, bool on);

/* Completes the event and adds it, unless it is half an exec. The stack gains a frame. */
void syscalls_take(struct syscalls *syscalls, const struct ringprof_sample *sample,
		   struct stack *stack, struct event *event);
