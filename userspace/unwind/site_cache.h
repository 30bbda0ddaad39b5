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

static inline size_t site_rule_number(uint64_t site)
{
	return (site >> 32) - 1;
}

static inline const struct rule *site_rule(const struct unwind_file *file, uint64_t site)
{
	return file->rules.entries.items[site_rule_number(site)].data;
}

/* In a fast step, this marks a stack's last frame. No real fp_offset is positive. */
enum { FP_OFFSET_OUTERMOST = 1 };

/* Raised when sites are forgotten, to invalidate all fast steps. One thread does all unwinding. */
extern uint64_t site_cache_generation;

/* Adds and returns a site that is not in file->sites yet. */
uint64_t site_cache_add(struct unwind_host *host, struct unwind_file *file, uint64_t offset,
			bool interrupted);

static inline uint64_t site_cache_find(struct unwind_host *host, struct unwind_file *file,
				       uint64_t offset, bool interrupted)
{
	uint64_t site = map_get(&file->sites, site_key(offset, interrupted));

	return site ? site : site_cache_add(host, file, offset, interrupted);
}

/* Returns whether the file now has a finder that can read it. */
bool site_cache_open(struct unwind_host *host, struct unwind_file *file);
