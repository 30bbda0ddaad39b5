// SPDX-License-Identifier: GPL-2.0-only
/* usage: sdk-mishaps CASE	Awkward things that a program does; see the table at the end. */
#include <err.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ringprof/sdk.h>

#include "burn.h"

#define UNTRACED __attribute__((no_instrument_function))

static sigjmp_buf escape;
static int parent_went_on[2] = { -1, -1 };

static void await(void)
{
	puts("ready");
	fflush(stdout);
	if (getchar() == EOF)
		exit(1);
}

static KEPT void overwrite(void)
{
	memset(&ringprof_board_v1, 0x41, sizeof(ringprof_board_v1));
	burn(100);
}

static UNTRACED void hold_child(void)
{
	char byte;

	if (read(parent_went_on[0], &byte, 1) != 1)
		_exit(1);
}

/* Before the SDK starts, so that a child runs this handler before the SDK's. */
static UNTRACED void register_first(void)
{
	pthread_atfork(NULL, NULL, hold_child);
}

static void (*const preinit)(void)
	__attribute__((section(".preinit_array"), used)) = register_first;

static void fork_then_pause(void)
{
	if (pipe(parent_went_on))
		err(1, "pipe");
	if (!fork()) {
		RINGPROF_MARK("child");
		_exit(0);
	}
	ringprof_pause();
	RINGPROF_MARK("parent");
	if (write(parent_went_on[1], "", 1) != 1)
		err(1, "write");
	wait(NULL);
}

static KEPT void first(void)
{
	siglongjmp(escape, 1);
}

static KEPT void second(void)
{
	siglongjmp(escape, 2);
}

static KEPT void roomy(void)
{
	char room[600];

	__asm__ volatile("" : : "r"(room));
	siglongjmp(escape, 3);
}

static void dispatch(void)
{
	static void (*volatile const handlers[])(void) = { first, second, roomy };

	for (volatile int i = 0; i < 30; i++)
		if (!sigsetjmp(escape, 0))
			handlers[i % 3]();
}

static UNTRACED void jump_out(int number)
{
	siglongjmp(escape, number);
}

/* The fault is a signal that comes exactly while the note is being written. */
static void leave_marker(void)
{
	RINGPROF_MARK("before");

	void *page = ringprof_thread_v1.writers[0].chunk;

	signal(SIGSEGV, jump_out);
	mprotect(page, 4096, PROT_READ);
	if (!sigsetjmp(escape, 1))
		RINGPROF_MARK("interrupted");
	mprotect(page, 4096, PROT_READ | PROT_WRITE);
	RINGPROF_MARK("after");
}

static KEPT void tidy_up(void)
{
	__asm__ volatile("");
}

static UNTRACED void protect_channels(int protection)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long start, end;
	char line[512];

	while (fgets(line, sizeof(line), maps))
		if (strstr(line, RINGPROF_SDK_FILE) && sscanf(line, "%lx-%lx", &start, &end) == 2 &&
		    end - start > sizeof(struct ringprof_board))
			mprotect((void *)start, end - start, protection);
	fclose(maps);
}

static void quit(int number)
{
	protect_channels(PROT_READ | PROT_WRITE);
	for (int i = 0; i < 5; i++)
		tidy_up();
	exit(number != SIGSEGV);
}

static void exit_in_hook(void)
{
	signal(SIGSEGV, quit);
	protect_channels(PROT_READ);
	first();
}

/* With a lease that has just run out, as ten seconds after a kill. The recorder must be stopped. */
static void outlive(void)
{
	RINGPROF_MARK("before");
	await();
	ringprof_board_v1.seats[0].lease = (uint64_t)time(NULL) - 1;
	for (int i = 0; i < 50000; i++)
		RINGPROF_EVENT("flood");
	puts(ringprof_thread_v1.writers[0].channel ? "kept" : "released");
}

static KEPT void leave_span(void)
{
	RINGPROF_SPAN("left");
	siglongjmp(escape, 1);
}

static void leave_spans(void)
{
	for (volatile int i = 0; i < 7; i++)
		if (!sigsetjmp(escape, 0))
			leave_span();
}

static void exit_after_flood(void)
{
	for (int i = 0; i < 200000; i++)
		tidy_up();
	exit(0);
}

static KEPT void descend(int depth)
{
	if (depth)
		descend(depth - 1);
	for (int i = 0; !depth && i < 300000; i++)
		tidy_up();
}

static void deep(void)
{
	descend(3000);
}

static void straddle(void)
{
	RINGPROF_SPAN("before");

	await();
	{
		RINGPROF_SPAN("during");
		await();
	}
	RINGPROF_SPAN("after");
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "overwrite", overwrite },
		{ "fork-then-pause", fork_then_pause },
		{ "dispatch", dispatch },
		{ "leave-marker", leave_marker },
		{ "exit-in-hook", exit_in_hook },
		{ "outlive", outlive },
		{ "leave-spans", leave_spans },
		{ "exit-after-flood", exit_after_flood },
		{ "deep", deep },
		{ "straddle", straddle },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
		if (!strcmp(cases[i].name, argv[1])) {
			cases[i].run();
			return 0;
		}
	}
	errx(2, "there is no such case");
}
