// SPDX-License-Identifier: GPL-2.0-only
/*
 * Spends 0.15 s of CPU time in `nameless`, most of it at the label `probe`, two inlined calls deep.
 * Given a file, it then stays until that exists.
 * Tests find the lines by their comments. -DBUILD=N makes another build.
 */
#include <time.h>
#include <unistd.h>

#ifndef BUILD
#define BUILD 1
#endif

volatile long sink;
char differs_by_build[BUILD];

static inline __attribute__((always_inline)) void inner(void)
{
	long rounds = 1000000;

	__asm__ volatile("probe: dec %0; jnz probe" : "+r"(rounds)); /* in inner */
}

static inline __attribute__((always_inline)) void middle(void)
{
	inner(); /* in middle */
	sink++;
}

static void nameless(void);

__attribute__((noinline)) void exported(void)
{
	nameless();
	sink++;
}

static __attribute__((noinline)) void nameless(void)
{
	middle(); /* in nameless */
	sink++;
}

int main(int argc, char **argv)
{
	clock_t start = clock();

	/* A guest's CPU can stand still for longer, and the thread is charged for that. */
	for (int runs = 0; runs < 30 || clock() - start < CLOCKS_PER_SEC * 15 / 100; runs++)
		exported();
	while (argc > 1 && access(argv[1], F_OK))
		usleep(50000);
	return 0;
}
