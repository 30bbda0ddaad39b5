// SPDX-License-Identifier: GPL-2.0-only
/* One whole recording, from its options to its file. */
#pragma once

#include "collect/collector.h"
#include "store/settings.h"

/* What to record, and how: the settings of each part, which sees only its own. */
struct record_options {
	char **command;	      /* NULL, or arguments that end with NULL */
	const char *user;     /* to run the command as, or NULL */
	uint64_t duration;    /* nanoseconds; 0 for no limit */
	uint32_t ignored_pid; /* one more process that belongs to the recorder, or 0 */

	struct source_settings source;
	struct collector_settings collect;
	struct store_settings store;
};

struct record_observer {
	/* Called often while recording, and then with `naming` until all is written; or NULL. */
	void (*progress)(void *context, const struct collector_status *status, bool naming);
	warning_observer *warn;
	void *context;
	/* A dump or an early rotation was written. May be NULL. */
	void (*dumped)(void *context, const char *path, const char *cause);
};

struct record_result {
	struct collector_status status;
	unsigned int files; /* this and last_path are for --last and --rotate */
	char last_path[PATH_MAX];
	int command_status; /* 0 without a command */
};

/*
 * Records until the command or the named processes end, the duration is over, or SIGINT, SIGTERM
 * or SIGHUP arrives. It leaves the process without privileges and with those signals blocked.
 */
bool record_run(const struct record_options *options, const struct record_observer *observer,
		struct record_result *result, struct error *error);
