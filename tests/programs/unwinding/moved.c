// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: stacks-moved same|changed  Spins in an anonymous copy of its own code, as for huge pages.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

enum { PAGE = 4096 };

extern char __start_moved[];

__attribute__((noipa, section("moved"), aligned(PAGE))) void hot(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		continue;
}

__asm__(".pushsection moved, \"ax\"; .subsection 1; .balign 4096; .popsection");

int main(int argc, char **argv)
{
	static char copy[PAGE];

	memcpy(copy, __start_moved, PAGE);
	copy[PAGE - 1] ^= !strcmp(argv[argc - 1], "changed");
	mmap(__start_moved, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
	     -1, 0);
	memcpy(__start_moved, copy, PAGE);
	mprotect(__start_moved, PAGE, PROT_READ | PROT_EXEC);
	prctl(PR_SET_NAME, "=moved");
	while (clock() < CLOCKS_PER_SEC)
		hot();
	return 0;
}
