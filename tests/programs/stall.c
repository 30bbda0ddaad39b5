// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: stall STEP...
 *
 * An event loop. A number is that many turns of 10 ms; the other steps each happen within one turn:
 * "compute" and "block" stall for 200 ms, "hang" for 1.5 s, and "ask" asks for a dump.
 */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <ringprof/sdk.h>

#define FRAME __attribute__((noipa))

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static FRAME void planted_computation(void)
{
	for (long end = cpu_ms() + 200; cpu_ms() < end;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
}

static FRAME void planted_wait(int ms)
{
	poll(NULL, 0, ms);
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		for (int turns = atoi(argv[i]); turns > 0; turns--) {
			RINGPROF_HEARTBEAT();
			RINGPROF_SPAN("turn");
			usleep(10000);
		}
		RINGPROF_HEARTBEAT();
		if (!strcmp(argv[i], "compute"))
			planted_computation();
		else if (!strcmp(argv[i], "block"))
			planted_wait(200);
		else if (!strcmp(argv[i], "hang"))
			planted_wait(1500);
		else if (!strcmp(argv[i], "ask"))
			ringprof_dump();
	}
	return 0;
}
