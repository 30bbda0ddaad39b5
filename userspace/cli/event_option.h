// SPDX-License-Identifier: GPL-2.0-only
/* The spelling of -e: events separated by commas, each as NAME or NAME/OPTION=VALUE,../ */
#pragma once

#include "record/options.h"

/* Returns 0, or complains and returns 2. Whether the events exist is found out later. */
int event_option_take(struct record_options *options, const char *value);

bool parse_unwind_mode(const char *text, enum unwind_mode *mode);
