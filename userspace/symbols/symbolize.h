// SPDX-License-Identifier: GPL-2.0-only
/* Adds names and lines to a profile that is already recorded, matching files by build id. */
#pragma once

#include "symbols/resolver.h"

/* Counts of frames. */
struct symbolize_progress {
	size_t total, done;
	size_t named;	 /* had no name, and now have one */
	size_t detailed; /* had a name, and gained a line or inlined functions */
	size_t nameless; /* still have none */
};

struct symbolize_observer {
	void (*progressed)(const struct symbolize_progress *progress, const char *path);
	/* Called for each binary that is left with frames without a name. */
	void (*lacks_names)(const char *path, const char *build_id, size_t frames);
};

/* A name that the profile has is never changed. */
struct symbolize_progress symbolize(struct profile *profile, const struct resolver_options *options,
				    const struct symbolize_observer *observer);
