// SPDX-License-Identifier: GPL-2.0-only
/* Names frames on a second thread, so that a large binary cannot stall the rings. */
#pragma once

#include "track/segment.h"

/* A file whose addresses are to be named. */
struct named_file;

struct namer *namer_create(struct segment *segment);
/* Starts the thread, at the given niceness. Requests may come before. */
bool namer_start(struct namer *namer, int niceness, struct error *error);
/* Does not wait for work that is under way. */
void namer_destroy(struct namer *namer);

/*
 * The descriptor passes to the namer, but stays valid until namer_close(). If `expected` is not
 * NULL, names are kept only while the file has that record's size and modification time.
 */
struct named_file *namer_open(int fd, const char *path, uint32_t pid,
			      const struct ringprof_map *expected);
struct named_file *namer_open_kernel(const char *release, const char *build_id, uint64_t anchor);
/* The file goes once its requests are answered. */
void namer_close(struct namer *namer, struct named_file *file);
void namer_request(struct namer *namer, struct named_file *file, uint32_t frame, uint64_t address);

/*
 * Hands the new requests over, and puts the names that are ready into the profile. If there are
 * none, and some are to come, it waits for at most that long.
 */
void namer_exchange(struct namer *namer, int wait_ms);
/* Gives up on the names that are not ready, with a warning that starts with `why`. */
void namer_abandon(struct namer *namer, const char *why);
/* How many addresses still wait for their names, and how many files to be closed. */
size_t namer_unanswered(const struct namer *namer);
size_t namer_unclosed(const struct namer *namer);
