// SPDX-License-Identifier: GPL-2.0-only
/* Events one by one, in the text of `perf script`. */
#pragma once

#include <stdio.h>

#include "profile/view.h"

/* In the order in which they are printed. */
enum script_field {
	SCRIPT_COMM,
	SCRIPT_PID,
	SCRIPT_TID,
	SCRIPT_CPU,
	SCRIPT_TIME,
	SCRIPT_PERIOD,
	SCRIPT_EVENT,
	SCRIPT_TRACE,
	SCRIPT_IP, /* this and those that follow are of each frame */
	SCRIPT_SYM,
	SCRIPT_SYMOFF,
	SCRIPT_DSO,
	SCRIPT_SRCLINE,
	SCRIPT_FIELD_COUNT
};

extern const char *const script_field_names[SCRIPT_FIELD_COUNT];

void script_print(const struct view *view, const bool shown[SCRIPT_FIELD_COUNT], FILE *out);
