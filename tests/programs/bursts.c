// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: bursts spin|sockets ROUNDS INTERVAL AMOUNT
 *
 * Wakes every INTERVAL microseconds, and prints the microseconds of CPU time that it used in all.
 * Each time it spins for AMOUNT microseconds, or closes AMOUNT sockets. The kernel frees those in a
 * softirq, after a grace period, when this program is asleep again.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

static long now_us(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

__attribute__((noipa)) static void spin(long length)
{
	for (long end = now_us(CLOCK_MONOTONIC) + length; now_us(CLOCK_MONOTONIC) < end;)
		for (int turn = 0; turn < 500; turn++)
			__asm__ volatile("");
}

static void close_sockets(long count)
{
	while (count--)
		close(socket(AF_UNIX, SOCK_DGRAM, 0));
}

int main(int argc, char **argv)
{
	if (argc != 5) {
		fputs("usage: bursts spin|sockets ROUNDS INTERVAL AMOUNT\n", stderr);
		return 2;
	}

	void (*work)(long) = strcmp(argv[1], "spin") ? close_sockets : spin;
	long interval = atol(argv[3]), amount = atol(argv[4]);
	long next = now_us(CLOCK_MONOTONIC), before = now_us(CLOCK_THREAD_CPUTIME_ID);

	prctl(PR_SET_TIMERSLACK, 1);
	prctl(PR_SET_NAME, "=bursts");
	for (long rounds = atol(argv[2]); rounds > 0; rounds--) {
		next += interval;
		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME,
				&(struct timespec){ next / 1000000, next % 1000000 * 1000 }, NULL);
		work(amount);
	}
	prctl(PR_SET_NAME, "done");
	printf("%ld\n", now_us(CLOCK_THREAD_CPUTIME_ID) - before);
	return 0;
}
