// SPDX-License-Identifier: GPL-2.0-only
/* A site is an address in a file that was seen on a stack. This caches its frame and its rule. */
#pragma once

#include "unwind/rule.h"
#include "unwind/unwind.h"

/*
 * A site is looked up at an interrupted instruction, or one byte before a return address. The two
 * are kept apart, so that a wrong return address cannot spoil the rule for an instruction.
 */
static inline uint64_t site_key(uint64_t offset, bool interrupted)
{
	return offset * 2 + interrupted;
}

/* A site holds its frame in the lower half, and its rule's number plus one in the upper. */
static inline uint32_t site_frame(uint64_t site)
{
	return (uint32_t)site;
}

static inline const struct rule *site_rule(const struct unwind_file *file, uint64_t site)
{
	return file->rules.entries.items[(site >> 32) - 1].data;
}

/* Raised when sites are forgotten, to invalidate all fast steps. One thread does all unwinding. */
extern uint64_t site_cache_generation;

/* Adds and returns a site that is not in file->sites yet. */
uint64_t site_cache_add(struct unwind_host *host, struct unwind_file *file, uint64_t offset,
			bool interrupted);

/* Returns whether the file now has a finder. */
bool site_cache_open(struct unwind_host *host, struct unwind_file *file);
