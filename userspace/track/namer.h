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

/* If `expected` is not NULL, names are kept only while the file has its size and time. */
struct named_file *namer_add_file(const char *path, const struct ringprof_map *expected);
struct named_file *namer_add_kernel(const char *release, const char *build_id, uint64_t anchor);
/* The descriptor passes to the namer, but stays valid until namer_close(). */
void namer_open(struct named_file *file, int fd, uint32_t pid);
/* Once its requests are answered, it is closed. If it is to `forget` the file, that goes too. */
void namer_close(struct namer *namer, struct named_file *file, bool forget);
/* The file is open, or the kernel. */
void namer_request(struct namer *namer, struct named_file *file, uint32_t frame, uint64_t address);

/*
 * Hands the new requests over, and puts the names that are ready into the profile. If there are
 * none, and some are to come, it waits for at most that long.
 */
void namer_exchange(struct namer *namer, int wait_ms);
/* Whether an exchange should not wait: debug files are to be found, or a mount to be let go. */
bool namer_is_urgent(const struct namer *namer);
/* Gives up on the names that are not ready, with a warning that starts with `why`. */
void namer_abandon(struct namer *namer, const char *why);
/* How many addresses still wait for their names, and how many files to be closed. */
size_t namer_unanswered(const struct namer *namer);
size_t namer_unclosed(const struct namer *namer);
