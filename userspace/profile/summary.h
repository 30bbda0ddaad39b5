// SPDX-License-Identifier: GPL-2.0-only
/* A recording's counts of samples, losses and truncated stacks, and an explanation of each. */
#pragma once

#include "profile/profile.h"

struct summary {
	uint64_t samples; /* events of the kind "cpu" */
	uint64_t events;
	uint64_t ends[STACK_END_UNKNOWN + 1]; /* events by how their user stack ends */
	uint64_t tallies[TALLY_COUNT];
	uint64_t unknown_tallies; /* their sum */
};

/* Adds the events and tallies that the profile now holds. */
void summary_add(struct summary *summary, const struct profile *profile);
uint64_t summary_user_stacks(const struct summary *summary);
uint64_t tallies_lost(const uint64_t tallies[TALLY_COUNT]);

struct explanation {
	const char *key; /* in JSON */
	const char *meaning;
	const char *remedy; /* may be NULL */
};

extern const struct explanation stack_end_explanations[STACK_END_UNKNOWN + 1];
extern const struct explanation tally_explanations[TALLY_LOSSES_END];
