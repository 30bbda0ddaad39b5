// SPDX-License-Identifier: GPL-2.0-only
/* What the commands that record share. Each table's settings are a struct record_options. */
#pragma once

#include "base/clock.h"
#include "cli/command.h"
#include "record/run.h"

#define DEFAULT_MIN_WAIT (100 * NS_PER_US)
#define RECORD_EXIT_STATUS                                                                \
	"The command's status, or 128 plus the signal that ended it. Without a command, " \
	"or when -d ends it, 0. 1 if recording fails; 2 for bad usage."
#define RECORD_AT(member) TARGET(struct record_options, member)

enum { WARNINGS_SHOWN = 10 };

extern const struct option_row target_options[], event_options[], sampling_options[],
	symbols_option[], always_options[], perf_record_options[];

/* Its context is an unsigned int that counts warnings in order to limit them, or NULL. */
warning_observer show_counted_warning;

bool parse_unwind_mode(const char *text, enum unwind_mode *mode);

/* Each of the rest returns 0, or prints an error and returns the exit status. */
int option_add_syscalls(const struct option_use *use);
/* Takes -e. Whether the events exist is found out when the recording starts. */
int option_add_events(const struct option_use *use);
/* After the last option, these refuse those that do not go together, and add what they imply. */
int record_options_complete(struct record_options *options, char **command);
int record_perf_complete(struct record_options *options);
int record_always_complete(struct record_options *options);
