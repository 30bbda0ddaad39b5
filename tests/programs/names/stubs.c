// SPDX-License-Identifier: GPL-2.0-only
/* `calls` goes through one PLT stub of each kind, in this order. */
#include <unistd.h>

static int chosen(void)
{
	return 0;
}

static int (*choose(void))(void)
{
	return chosen;
}

static int indirect(void) __attribute__((ifunc("choose")));

uid_t (*volatile taken)(void);

__attribute__((noinline)) int calls(void)
{
	int sum = getpid();

	sum += getppid();
	sum += (int)getuid();
	sum += indirect();
	return sum + 1;
}

int main(void)
{
	taken = getuid; /* so that some linkers put its stub in .plt.got */
	return calls();
}
