// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads profiles for an output that only adds events up. Once there are many, those that it need
 * not tell apart become one, so that memory follows the distinct stacks and not the samples.
 */
#pragma once

#include "profile/filter.h"

/* What the output tells apart, beside stacks, kinds, fields and the names of threads. */
enum detail {
	DETAIL_TASKS = 1,   /* threads, processes and CPUs */
	DETAIL_WEIGHTS = 2, /* those of single events */
	DETAIL_TIMES = 4,   /* as finely as memory allows: see the profile's time_step */
	DETAIL_STALLS = 8,  /* what happened during each */
};

/* As profile_read() of each path, into a new profile that is fit only for a view with that filter.
 */
bool profile_read_sums(struct profile *profile, char *const *paths, size_t count,
		       const struct filter *filter, unsigned details, struct error *error);
