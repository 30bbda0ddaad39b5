// SPDX-License-Identifier: GPL-2.0-only
/* usage: sdk-tangled MODE	Leaves functions in the ways that skip their hooks. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT extern "C" __attribute__((noinline))

static sigjmp_buf escape;
static volatile int sink, handled;

KEPT void leaf()
{
	sink = 1;
}

KEPT void roomy()
{
	char room[600];

	__asm__ volatile("" : : "r"(room));
	leaf();
}

KEPT void inner(int throws)
{
	if (throws)
		throw 1;
	siglongjmp(escape, 1);
}

KEPT void outer(int throws)
{
	inner(throws);
	sink = 2;
}

KEPT void jumps()
{
	for (volatile int i = 0; i < 20; i = i + 1)
		if (!sigsetjmp(escape, 0))
			outer(0);
		else if (i >= 10)
			roomy();
}

KEPT void throws()
{
	for (int i = 0; i < 20; i++) {
		try {
			outer(1);
		} catch (int) {
			if (i >= 10)
				roomy();
		}
	}
}

KEPT void handler(int)
{
	handled = handled + 1;
	roomy();
}

/* Most of these signals interrupt a hook. */
KEPT void signals()
{
	struct itimerval often = { { 0, 500 }, { 0, 500 } }, never = {};
	long calls = 0;

	signal(SIGALRM, handler);
	setitimer(ITIMER_REAL, &often, nullptr);
	for (; handled < 20; calls++)
		leaf();
	setitimer(ITIMER_REAL, &never, nullptr);
	printf("%d %ld\n", handled, calls + handled);
}

KEPT void raiser()
{
	raise(SIGUSR1);
	leaf();
}

/* The signal's stack lies above the frame that it interrupts. */
KEPT void other_stack()
{
	char room[65536];
	stack_t stack = { room, 0, sizeof(room) };
	struct sigaction action = {};

	action.sa_handler = handler;
	action.sa_flags = SA_ONSTACK;
	sigaltstack(&stack, nullptr);
	sigaction(SIGUSR1, &action, nullptr);
	raiser();
}

KEPT void quit()
{
	pthread_exit(nullptr);
}

KEPT void *thread(void *)
{
	leaf();
	quit();
	return nullptr;
}

KEPT void family()
{
	pthread_t threads[3];

	for (pthread_t &one : threads)
		pthread_create(&one, nullptr, thread, nullptr);
	for (pthread_t one : threads)
		pthread_join(one, nullptr);
	if (fork())
		wait(nullptr);
	leaf();
}

KEPT void deep(int levels)
{
	if (levels > 1)
		deep(levels - 1);
}

KEPT void flood()
{
	for (int i = 0; i < 100000; i++)
		roomy();
}

int main(int, char **argv)
{
	if (!strcmp(argv[1], "jumps"))
		jumps();
	else if (!strcmp(argv[1], "throws"))
		throws();
	else if (!strcmp(argv[1], "signals"))
		signals();
	else if (!strcmp(argv[1], "other-stack"))
		other_stack();
	else if (!strcmp(argv[1], "family"))
		family();
	else if (!strcmp(argv[1], "deep"))
		deep(5000);
	else
		flood();
}
