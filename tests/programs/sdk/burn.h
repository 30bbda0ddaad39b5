/* SPDX-License-Identifier: GPL-2.0-only */
#pragma once

#include <time.h>

#define KEPT __attribute__((noinline, noclone))

static inline double milliseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

/* Uses that much CPU time, nearly all of it in this function. */
static KEPT void burn(double duration)
{
	double end = milliseconds(CLOCK_THREAD_CPUTIME_ID) + duration;

	do
		for (volatile int i = 0; i < 20000; i = i + 1)
			;
	while (milliseconds(CLOCK_THREAD_CPUTIME_ID) < end);
}
