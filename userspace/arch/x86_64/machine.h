// SPDX-License-Identifier: GPL-2.0-only
/* What a recording needs to know of the machine that it runs on. */
#pragma once

#include <stdint.h>

/* For struct origin. uname() is no help: it depends on the process's personality. */
#define MACHINE_NAME "x86_64"
/* The kernel's name for the counter that machine_ticks() reads. */
#define MACHINE_CLOCKSOURCE "tsc"

static inline uint64_t machine_ticks(void)
{
	return __builtin_ia32_rdtsc();
}
