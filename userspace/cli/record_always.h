// SPDX-License-Identifier: GPL-2.0-only
/* The options of a recorder that is left running. Each function returns 0, or complains and 2. */
#pragma once

#include "record/options.h"

enum {
	ALWAYS_OPTION_FIRST = 0x500,
	ALWAYS_OPTION_LAST = ALWAYS_OPTION_FIRST,
	ALWAYS_OPTION_STALL,
	ALWAYS_OPTION_ROTATE,
	ALWAYS_OPTION_KEEP,
	ALWAYS_OPTION_ON_ROTATE,
	ALWAYS_OPTION_PAUSED,
	ALWAYS_OPTION_TAG,
	ALWAYS_OPTION_END
};

int record_always_take(struct record_options *options, int option, const char *value);
/* After the last option: refuses those that do not go together, and adds what they imply. */
int record_always_complete(struct record_options *options);
