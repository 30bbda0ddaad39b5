// SPDX-License-Identifier: GPL-2.0-only
/* varied TURNS: like steady.c, but its 30 frames change every 5,000 turns, among 4,096 paths. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef void step(int depth, unsigned long path);
extern step *steps[8];

#define STEP(n)                                                                        \
	__attribute__((noipa)) void step##n(int depth, unsigned long path)             \
	{                                                                              \
		volatile char pad[40 + 16 * n];                                        \
		pad[0] = 0;                                                            \
		if (depth)                                                             \
			steps[path & 7](depth - 1, path * 6364136223846793005UL >> 7); \
		else                                                                   \
			for (int i = 0; i < 5000; i++)                                 \
				__asm__ volatile("");                                  \
		pad[1] = pad[0];                                                       \
	}
/* clang-format off */
STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)
step *steps[8] = { step0, step1, step2, step3, step4, step5, step6, step7 };
/* clang-format on */

int main(int argc, char **argv)
{
	struct timespec a, b;
	clock_gettime(CLOCK_MONOTONIC, &a);
	for (long i = (argc > 1 ? atol(argv[1]) : 1000000000) / 5000; i--;)
		step0(29, 1 + i * 2654435761UL % 4096);
	clock_gettime(CLOCK_MONOTONIC, &b);
	printf("%.0f\n", (b.tv_sec - a.tv_sec) * 1e9 + b.tv_nsec - a.tv_nsec);
}
