// SPDX-License-Identifier: GPL-2.0-only
/*
 * Calls to count, by ringprof and by gprof: recursion of both sorts, functions that get inlined,
 * callbacks, arguments on the stack, and an exit from deep inside.
 */
#include <stdlib.h>

static volatile int sink;

static int fibonacci(int n)
{
	return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

static int is_odd(int n);

static int is_even(int n)
{
	return !n || is_odd(n - 1);
}

static int is_odd(int n)
{
	return n && is_even(n - 1);
}

static int square(int n)
{
	return n * n;
}

int add_eight(int a, int b, int c, int d, int e, int f, int g, int h)
{
	return square(a) + b + c + d + e + f + g + square(h);
}

static int key(const void *item)
{
	return *(const int *)item;
}

static int compare(const void *a, const void *b)
{
	return key(a) - key(b);
}

static void sort(int count)
{
	int items[count];

	for (int i = 0; i < count; i++)
		items[i] = square(i) % 37;
	qsort(items, (size_t)count, sizeof(*items), compare);
}

static void leave(void)
{
	exit(0);
}

int main(void)
{
	int (*volatile add)(int, int, int, int, int, int, int, int) = add_eight;

	sink = fibonacci(15) + is_even(101);
	for (int i = 0; i < 77; i++)
		sink = add(i, 1, 2, 3, 4, 5, 6, 7);
	sort(200);
	leave();
}
