// SPDX-License-Identifier: GPL-2.0-only
/* usage: calls COUNT	Makes that many calls, up to three deep; prints the CPU nanoseconds of one.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static volatile int sink;

static __attribute__((noinline)) void leaf(int number)
{
	sink = number;
}

static __attribute__((noinline)) void branch(int number)
{
	leaf(number);
	leaf(-number);
}

static __attribute__((noinline)) void trunk(int number)
{
	branch(number);
	leaf(number);
}

__attribute__((no_instrument_function)) int main(int argc, char **argv)
{
	int count = argc > 1 ? atoi(argv[1]) : 1000000;
	struct timespec start, end;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
	for (int i = 0; i < count / 5; i++)
		trunk(i);
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
	printf("call %.2f\n",
	       ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
		       count);
	return 0;
}
