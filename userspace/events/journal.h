// SPDX-License-Identifier: GPL-2.0-only
/* The new entries of systemd's journal. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct journal;

/* NULL where there is no journal that this user may read. */
struct journal *journal_create(void);
void journal_destroy(struct journal *journal);

/* Moves to the next entry, if there is one yet. `time` is in nanoseconds since 1970. */
bool journal_next(struct journal *journal, uint64_t *time);
/* The entry's field, cut to fit, or "". Returns `text`. */
const char *journal_field(struct journal *journal, const char *name, char *text, size_t size);
