// SPDX-License-Identifier: GPL-2.0-only
/* Writes a profile as one segment of a .rprof file, all at once or while it grows. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"

struct profile_writer;

/* The descriptor stays the caller's. The name is for messages. */
struct profile_writer *profile_writer_create(int fd, const char *name);
void profile_writer_destroy(struct profile_writer *writer);
/* Sends the next segment to another file, also after a failure. The size is not reset. */
void profile_writer_redirect(struct profile_writer *writer, int fd, const char *name);
/* The errno value that has stopped it from writing, or 0. */
int profile_writer_failure(const struct profile_writer *writer);

/*
 * Writes what the profile has gained since the last flush, and takes its events and tallies out of
 * it. Only the last interval may have changed.
 */
bool profile_writer_flush(struct profile_writer *writer, struct profile *profile,
			  struct error *error);
/* Flushes and closes the segment. The next flush starts another, for a fresh profile. */
bool profile_writer_finish(struct profile_writer *writer, struct profile *profile,
			   struct error *error);
uint64_t profile_writer_size(const struct profile_writer *writer);

/* Writes a complete profile as one segment. */
bool profile_write(struct profile *profile, int fd, const char *name, struct error *error);
