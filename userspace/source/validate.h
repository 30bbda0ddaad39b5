// SPDX-License-Identifier: GPL-2.0-only
/* The parts of a record, and the checks that they all lie inside it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "uapi/ringprof.h"

/*
 * Whether the record, which is aligned to 8, is whole and consistent within `available` bytes. Of
 * an event, or any other type that it does not know, this checks only the size.
 */
bool record_is_valid(const struct ringprof_record *record, size_t available);
/* For an event: checks all but what its detail holds, which is for the event's handler. */
bool sample_is_valid(const struct ringprof_sample *sample);

static inline const void *sample_detail(const struct ringprof_sample *sample)
{
	return sample + 1;
}

static inline const __u64 *sample_kernel_addresses(const struct ringprof_sample *sample)
{
	return (const __u64 *)((const char *)(sample + 1) + sample->detail_size);
}

/* Both only with RINGPROF_SAMPLE_USER_STACK. The chain is NULL if there is none. */
static inline const struct ringprof_chain *sample_chain(const struct ringprof_sample *sample)
{
	const void *next = sample_kernel_addresses(sample) + sample->nr_kernel;

	return sample->record.flags & RINGPROF_SAMPLE_CHAIN ? next : NULL;
}

static inline const struct ringprof_user *sample_user(const struct ringprof_sample *sample)
{
	const char *next = (const char *)(sample_kernel_addresses(sample) + sample->nr_kernel);

	return (const void *)(sample_chain(sample) ? next + sample_chain(sample)->size : next);
}
