// SPDX-License-Identifier: GPL-2.0-only
/* usage: markers COUNT	Prints the CPU nanoseconds of a label and a marker, each with its call. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef WITH_LTTNG
#include <lttng/tracef.h>
#define RINGPROF_MARK tracef
#define RINGPROF_LABEL(text) __asm__ volatile("")
#else
#include <ringprof/sdk.h>
#endif

static __attribute__((noinline)) void label(int number)
{
	RINGPROF_LABEL("request");
	(void)number;
}

static __attribute__((noinline)) void marker(int number)
{
	RINGPROF_MARK("request %d", number);
}

static double nanoseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static inline void measure(const char *name, void (*step)(int), int count)
{
	double start = nanoseconds();

	for (int i = 0; i < count; i++)
		step(i);
	printf("%s %.2f\n", name, (nanoseconds() - start) / count);
}

int main(int argc, char **argv)
{
	int count = argc > 1 ? atoi(argv[1]) : 1000000;

	measure("label", label, count);
	measure("marker", marker, count);
	return 0;
}
