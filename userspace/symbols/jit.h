// SPDX-License-Identifier: GPL-2.0-only
/* The names that one process gives its generated code, in a perf map or a jitdump. Untrusted. */
#pragma once

#include "symbols/resolver.h"

enum jit_format { JIT_PERF_MAP, JIT_DUMP, JIT_FORMAT_COUNT };

struct jit_names *jit_names_create(void);
void jit_names_destroy(struct jit_names *names);

/*
 * Reads on from where the last call for this format stopped, a few MiB at most, and leaves a
 * half-written entry for next time. Returns whether it read anything: call again to read more.
 */
bool jit_names_read(struct jit_names *names, enum jit_format format, int fd);

/*
 * Returns a number for the entry that covers the address, or 0. A later entry wins, except that a
 * jitdump entry stamped after `time` (CLOCK_MONOTONIC) yields to an earlier one. `resolved` may be
 * NULL; its texts last until the next call.
 */
uint32_t jit_names_find(struct jit_names *names, uint64_t address, uint64_t time,
			struct resolved *resolved);
