// SPDX-License-Identifier: GPL-2.0-only
/* What to record, and how: the settings of each part, which sees only its own. */
#pragma once

#include "collect/collector.h"
#include "store/settings.h"

struct record_options {
	char **command;	      /* NULL, or arguments that end with NULL */
	const char *user;     /* to run the command as, or NULL */
	uint64_t duration;    /* nanoseconds; 0 for no limit */
	uint32_t ignored_pid; /* one more process that belongs to the recorder, or 0 */

	struct source_settings source;
	struct collector_settings collect;
	struct store_settings store;
};
