// SPDX-License-Identifier: GPL-2.0-only
/* Two functions that a linker can fold, and a long one that it can discard: see names.bats. */

volatile int sink;

static inline __attribute__((always_inline)) void sum_apples(void)
{
	sink = 1;
}

static inline __attribute__((always_inline)) void sum_pears(void)
{
	sink = 1;
}

__attribute__((noipa)) void count_apples(void)
{
	sum_apples();
}

__attribute__((noipa)) void pears(void)
{
	sum_pears();
}

void unused(void)
{
	volatile char room[400];

	room[0] = 0;
#include "long.inc"
}

int main(void)
{
	count_apples();
	pears();
	return 0;
}
