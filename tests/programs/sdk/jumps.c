// SPDX-License-Identifier: GPL-2.0-only
/*
 * Leaves labels by longjmp in every way, and then works in functions whose names begin with
 * "after_". Only the label "live" may show in their stacks. It is built as C and as C++.
 */
#include <setjmp.h>

#include <ringprof/sdk.h>

#include "burn.h"

/* They differ, so that the compiler does not fold them into one. */
#define WORK(name)                      \
	static KEPT void name(void)     \
	{                               \
		burn(30 + __COUNTER__); \
	}

WORK(after_same_function)
WORK(after_inner_scope)
WORK(after_same_call)
WORK(after_other_handler)
WORK(after_recursion)

static jmp_buf escape;

static KEPT void fail(void)
{
	longjmp(escape, 1);
}

/* The untouched room keeps the calls that follow from overwriting a label by chance. */
static KEPT void deep(int depth, void (*work)(void))
{
	char untouched[2048];

	__asm__ volatile("" : : "r"(untouched));
	if (depth)
		deep(depth - 1, work);
	else
		work();
}

static KEPT void same_function(void)
{
	if (!setjmp(escape)) {
		RINGPROF_LABEL("stale");
		fail();
	}
	deep(0, after_same_function);
}

static KEPT void inner_scope(void)
{
	RINGPROF_LABEL("live");

	if (!setjmp(escape)) {
		RINGPROF_LABEL_PRINTF("stale %d", 2);
		fail();
	}
	deep(0, after_inner_scope);
}

static KEPT void failing_handler(int fails)
{
	if (fails) {
		RINGPROF_LABEL("stale");
		fail();
	}
	deep(0, after_same_call);
}

static KEPT void other_handler(int unused)
{
	char untouched[2048];

	__asm__ volatile("" : : "r"(untouched), "r"(unused));
	after_other_handler();
}

/* Every handler has the same return address. */
static KEPT void dispatch(void (*handler)(int), int argument)
{
	if (!setjmp(escape))
		handler(argument);
}

static KEPT void recurse(int unused)
{
	deep(3 + unused, after_recursion);
}

/* GCC moves the call of a cold function, and what follows, to a separate part of its caller. */
static KEPT __attribute__((cold)) void after_cold_branch(void)
{
	burn(30);
}

static KEPT void cold_branch(int is_taken)
{
	RINGPROF_LABEL("live");

	if (is_taken)
		after_cold_branch();
}

int main(void)
{
	same_function();
	inner_scope();
	dispatch(failing_handler, 1);
	dispatch(failing_handler, 0);
	dispatch(failing_handler, 1);
	dispatch(other_handler, 0);
	dispatch(failing_handler, 1);
	dispatch(recurse, 0);
	dispatch(cold_branch, 1);
	return 0;
}
