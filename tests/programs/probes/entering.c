// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: entering STEP...
 *
 *   await         says that it is running, then waits for a line on standard input
 *   call LABEL    calls probed() 100 times under the thread name "=LABEL"
 *   clean         fails if probed() begins with a breakpoint
 *   move CGROUP   moves itself into that folder's cgroup
 *   clone CGROUP  goes on as a child that is born there
 *   fork          goes on as a child
 *   crowd COUNT   adds so many sleeping children
 *   arm CGROUP    prints the CPU microseconds that a uprobe takes to arm: for that cgroup, and for
 *                 a list of processes
 */
#include <err.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "uapi/ringprof.h"

#define EXPECT(condition) ((condition) ? (void)0 : err(1, "not so: %s", #condition))

extern const char file_start[] __asm__("__executable_start");

__attribute__((noipa)) static void probed(void)
{
	__asm__ volatile("nop");
}

static void call(const char *label)
{
	char name[16];

	snprintf(name, sizeof(name), "=%s", label);
	prctl(PR_SET_NAME, name);
	for (int i = 0; i < 100; i++)
		probed();
}

static void move(const char *cgroup)
{
	int fd = openat(open(cgroup, O_RDONLY), "cgroup.procs", O_WRONLY);

	EXPECT(write(fd, "0", 1) == 1);
}

/* Only the child returns. */
static void go_on_as(long child)
{
	int status;

	if (!child)
		return;
	EXPECT(child > 0 && wait(&status) == child);
	exit(status != 0);
}

static long clone_into(const char *cgroup)
{
	struct clone_args how = { .flags = CLONE_INTO_CGROUP,
				  .exit_signal = SIGCHLD,
				  .cgroup = (uint64_t)open(cgroup, O_RDONLY) };

	return syscall(SYS_clone3, &how, sizeof(how));
}

static void crowd(long count)
{
	for (; count; count--) {
		pid_t child = fork();

		EXPECT(child >= 0);
		if (!child) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			pause();
		}
	}
	/* Lets the last of them fall asleep. */
	sleep(1);
}

static long cpu_microseconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static long time_arming(uint32_t flags, const char *cgroup)
{
	struct ringprof_config config = { .abi_version = RINGPROF_ABI_VERSION,
					  .flags = flags,
					  .stack_size = RINGPROF_MIN_STACK_SIZE,
					  .ring_size = RINGPROF_MIN_RING_SIZE,
					  .cgroup_fd = open(cgroup, O_RDONLY) };
	struct ringprof_event event = { .source = RINGPROF_EVENT_UPROBE,
					.target = (uintptr_t)probed - (uintptr_t)file_start,
					.period = 1,
					.fd = open("/proc/self/exe", O_RDONLY) };
	int session = open(RINGPROF_DEVICE, O_RDWR);

	EXPECT(!ioctl(session, RINGPROF_IOC_SETUP, &config));

	long start = cpu_microseconds();

	EXPECT(!ioctl(session, RINGPROF_IOC_EVENT, &event));

	long spent = cpu_microseconds() - start;

	close(session);
	return spent;
}

int main(int argc, char **argv)
{
	char go;

	(void)argc;
	for (char **step = argv + 1; *step; step++) {
		if (!strcmp(*step, "await")) {
			EXPECT(write(STDOUT_FILENO, "\n", 1) == 1 &&
			       read(STDIN_FILENO, &go, 1) == 1);
		} else if (!strcmp(*step, "call")) {
			call(*++step);
		} else if (!strcmp(*step, "clean")) {
			if (*(volatile const unsigned char *)probed == 0xcc)
				errx(1, "it has a breakpoint at step %td", step - argv);
		} else if (!strcmp(*step, "move")) {
			move(*++step);
		} else if (!strcmp(*step, "clone")) {
			go_on_as(clone_into(*++step));
		} else if (!strcmp(*step, "fork")) {
			go_on_as(fork());
		} else if (!strcmp(*step, "crowd")) {
			crowd(strtol(*++step, NULL, 10));
		} else if (!strcmp(*step, "arm")) {
			printf("%ld ", time_arming(RINGPROF_ONLY_CGROUP, *++step));
			printf("%ld ", time_arming(RINGPROF_ONLY_TRACKED, *step));
		} else {
			errx(2, "no such step: %s", *step);
		}
	}
	return 0;
}
