// SPDX-License-Identifier: GPL-2.0-only
/* steady TURNS: spins under 33 frames (about 3.7 KiB of stack) and prints the nanoseconds it took.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void)
{
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1e9 + t.tv_nsec;
}

__attribute__((noipa)) void leaf(long turns)
{
	for (long i = 0; i < turns; i++)
		__asm__ volatile("");
}

__attribute__((noipa)) void down(int depth, long turns)
{
	volatile char pad[96];
	pad[0] = 0;
	if (depth)
		down(depth - 1, turns);
	else
		leaf(turns);
	pad[1] = pad[0];
}

int main(int argc, char **argv)
{
	double start = now();
	down(30, argc > 1 ? atol(argv[1]) : 1000000000);
	printf("%.0f\n", now() - start);
}
