// SPDX-License-Identifier: GPL-2.0-only
/* Reads .rprof files, and folded stacks. Their contents are untrusted. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "profile/profile.h"

/*
 * Adds a file's segments to the profile, so that reading several merges them. The path "-" is
 * standard input. Of a file that is cut or damaged, the intact part is added, with a warning on
 * standard error and in the profile. It is an error if no part is intact. Values that only a newer
 * ringprof knows are kept, with a warning on standard error.
 */
bool profile_read(struct profile *profile, const char *path, struct error *error);
/* Whether it has that warning, which also stays in a file that is written from it. */
bool profile_is_damaged(const struct profile *profile);

struct follower {
	/* Called after each block. It may take events out of the profile. */
	void (*grown)(void *context, struct profile *profile);
	void *context;
	/* If set, called after each segment. It may swap the profile for another. */
	void (*ended)(void *context, struct profile *profile);
	bool is_quiet; /* no warnings go to standard error */
};

/*
 * The same for an open file. With a follower, it is read while it is written, and the profile
 * starts afresh with each segment.
 */
bool profile_read_stream(struct profile *profile, FILE *in, const char *name,
			 const struct follower *follower, struct error *error);
/* The same for a path, with a profile of its own. */
bool profile_follow(const char *path, const struct follower *follower, struct error *error);

/* Sets the error for a file that exceeds a limit, and returns false. */
bool profile_refuse(const char *name, const char *limit, struct error *error);
