// SPDX-License-Identifier: GPL-2.0-only
/*
 * The units of .debug_info lie back to back, and each starts with its length. So for libdw, one
 * with a damaged header hides all that follow it.
 */
#pragma once

#include <stdint.h>

struct unit_section {
	uint8_t *bytes;
	uint64_t size, abbreviations_size;
	/* Makes sure that a header at that offset is in memory. */
	void (*fetch)(void *context, uint64_t offset);
	void *context;
	uint64_t searched; /* bytes, so far */
};

/* The size of the unit there, or 0 at the end. An empty unit is put over a damaged stretch. */
uint64_t dwarf_units_mend(struct unit_section *section, uint64_t offset);
