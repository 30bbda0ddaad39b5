// SPDX-License-Identifier: GPL-2.0-only
/* The names that one process gives its generated code, in a perf map or a jitdump. Untrusted. */
#pragma once

#include "symbols/resolver.h"

enum jit_format { JIT_PERF_MAP, JIT_DUMP, JIT_FORMAT_COUNT };

struct jit_names *jit_names_create(enum jit_format format);
void jit_names_destroy(struct jit_names *names);

/*
 * Reads on from where the last call stopped, a few MiB at most, and leaves a
 * half-written entry for next time. Returns whether it read anything: call again to read more.
 */
bool jit_names_read(struct jit_names *names, int fd);
/* Whether the next read will forget all entries to make room, and whether one has. */
bool jit_names_are_full(const struct jit_names *names);
bool jit_names_have_overflowed(const struct jit_names *names);
/*
 * Forgets all entries, to read the file from its start. A read does so if the file was rewritten.
 */
void jit_names_rewind(struct jit_names *names);

/*
 * Returns a number for the entry that covers the address, or 0. A later entry wins, except that a
 * jitdump entry stamped after `time` (CLOCK_MONOTONIC) yields to an earlier one. `resolved` may be
 * NULL; its texts last until the next call.
 */
uint32_t jit_names_find(struct jit_names *names, uint64_t address, uint64_t time,
			struct resolved *resolved);
