/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_GOVERNOR_H
#define RINGPROF_GOVERNOR_H

#include <linux/types.h>

u64 ringprof_governor_charge(u64 began, u64 ended, u64 period, bool late);

#endif
