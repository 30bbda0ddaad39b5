// SPDX-License-Identifier: GPL-2.0-only
/* Checks a source's records, so that nothing later has to. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "uapi/ringprof.h"

/* Whether the record is whole and consistent within `available` bytes. It is aligned to 8. */
bool record_is_valid(const struct ringprof_record *record, size_t available);

/* Whether it is a struct ringprof_sample with a detail. */
static inline bool record_is_event(const struct ringprof_record *record)
{
	return record->type >= RINGPROF_RECORD_WAIT && record->type <= RINGPROF_RECORD_THREAD;
}

static inline const void *sample_detail(const struct ringprof_sample *sample)
{
	return sample + 1;
}

static inline const __u64 *sample_kernel_addresses(const struct ringprof_sample *sample)
{
	return (const __u64 *)((const char *)(sample + 1) + sample->detail_size);
}

/* Only with RINGPROF_SAMPLE_USER_STACK. */
static inline const struct ringprof_user *sample_user(const struct ringprof_sample *sample)
{
	return (const struct ringprof_user *)(sample_kernel_addresses(sample) + sample->nr_kernel);
}
