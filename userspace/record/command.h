// SPDX-License-Identifier: GPL-2.0-only
/* The command that is recorded. It is forked early and held back until sampling has begun. */
#pragma once

#include <signal.h>
#include <sys/types.h>

#include "base/error.h"
#include "record/options.h"

struct child {
	pid_t pid; /* 0 if there is none, or once it has been waited for */
	int socket;
	const char *name;
	int status; /* as a shell would give it, once it has ended */
};

/* The child gets `mask` as its signal mask. Without a command in the options, this does nothing. */
bool child_prepare(struct child *child, const struct record_options *options, const sigset_t *mask,
		   struct error *error);
/* Has it prepare its environment, with that setting for the SDK, while that is not yet sampled. */
void child_brief(struct child *child, const char *sdk_setting);
/* Lets it go, and fails if the command cannot be run. */
bool child_release(struct child *child, struct error *error);
/* Whether it has ended, by now. */
bool child_has_ended(struct child *child);
/* One that was never released exits. */
void child_deinit(struct child *child);
