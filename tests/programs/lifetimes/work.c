// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: work MODE LABEL MILLISECONDS [ARGUMENT...]
 *
 * Spends that much CPU time in main;MODE;outer;HOT under the thread name "=LABEL", and comes and
 * goes as MODE says. Each build names HOT differently, so a stack tells which file really ran.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/sendfile.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#ifndef HOT
#define HOT hot
#endif

static char label[16];
static long milliseconds;
static char **rest;

static long now_us(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

/*
 * A guest's CPU can stand still for longer than all the work, and the thread is charged for that.
 * So no turn counts for more than a millisecond, which is twice what it takes there.
 */
FRAME void HOT(const char *name, long length)
{
	long last = now_us(CLOCK_THREAD_CPUTIME_ID);

	for (long left = length * 1000; left > 0;) {
		prctl(PR_SET_NAME, name);
		for (long turn = 0; turn < 200000; turn++)
			__asm__ volatile("");
		prctl(PR_SET_NAME, "between");

		long now = now_us(CLOCK_THREAD_CPUTIME_ID);

		left -= now - last < 1000 ? now - last : 1000;
		last = now;
	}
}

FRAME void outer(const char *name, long length)
{
	HOT(name, length);
}

FRAME static void spin(void)
{
	outer(label, milliseconds);
}

/* Says that it is running, then waits for a line on standard input. */
FRAME static void await(void)
{
	char go;

	if (write(STDOUT_FILENO, "\n", 1) == 1 && read(STDIN_FILENO, &go, 1) == 1)
		outer(label, milliseconds);
}

FRAME static void forked(void)
{
	if (fork())
		wait(NULL);
	else
		outer(label, milliseconds);
}

/* The child outlives its parent, and so is adopted by another. */
FRAME static void orphan(void)
{
	if (fork())
		return;
	usleep(50000);
	outer(label, milliseconds);
}

static void *run_rest(void *unused)
{
	execv(rest[0], rest);
	return unused;
}

FRAME static void exec_in_thread(void)
{
	pthread_t thread;

	outer(label, milliseconds);
	pthread_create(&thread, NULL, run_rest, NULL);
	pthread_join(thread, NULL);
}

static void move_to_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	sched_setaffinity(0, sizeof(set), &set);
}

FRAME static void exec_on_cpu0(void)
{
	move_to_cpu(0);
	run_rest(NULL);
}

FRAME static void on_cpu0(void)
{
	move_to_cpu(0);
	outer(label, milliseconds);
}

FRAME static void on_cpu1(void)
{
	move_to_cpu(1);
	outer(label, milliseconds);
}

FRAME static void *survivor(void *unused)
{
	usleep(50000);
	if (*rest)
		await();
	else
		spin();
	return unused;
}

/* With an argument, the surviving thread awaits a line first. */
FRAME static void leader_exits(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, survivor, NULL);
	pthread_exit(NULL);
}

static void copy_file(const char *path, int to)
{
	int from = open(path, O_RDONLY);

	while (sendfile(to, from, NULL, 1 << 24) > 0)
		;
	close(from);
}

FRAME static void from_memfd(void)
{
	int fd = memfd_create("program", 0);

	copy_file(rest[0], fd);
	fexecve(fd, rest, environ);
}

FRAME static void *run_plugin(const char *path, const char *name)
{
	void *plugin = dlopen(path, RTLD_NOW);

	if (!plugin) {
		fprintf(stderr, "%s\n", dlerror());
		exit(1);
	}
	((void (*)(const char *, long))dlsym(plugin, "outer"))(name, milliseconds);
	return plugin;
}

/* Takes pairs of a library and a thread name. Prints where each library's code landed. */
FRAME static void plugins(void)
{
	for (; rest[0] && rest[1]; rest += 2) {
		void *plugin = run_plugin(rest[0], rest[1]);

		printf("%p\n", dlsym(plugin, "outer"));
		dlclose(plugin);
	}
}

/* Takes a library and a count. Runs that many copies of it, all deleted and all left mapped. */
FRAME static void many(void)
{
	for (long i = strtol(rest[1], NULL, 10); i > 0; i--) {
		char path[64];

		snprintf(path, sizeof(path), "/tmp/copy-%d-%ld.so", getpid(), i);

		int fd = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);

		copy_file(rest[0], fd);
		close(fd);
		run_plugin(path, label);
		unlink(path);
	}
}

/* Takes a count and a command, and runs that so often. */
FRAME static void repeat(void)
{
	for (long i = strtol(*rest++, NULL, 10); i > 0; i--) {
		if (!fork()) {
			run_rest(NULL);
			_exit(1);
		}
		wait(NULL);
	}
}

/* Takes a pid and a command, and runs that under it. No other new task can take the pid first. */
FRAME static void with_pid(void)
{
	pid_t pid = (pid_t)strtol(*rest++, NULL, 10);
	struct clone_args how = { .exit_signal = SIGCHLD,
				  .set_tid = (uintptr_t)&pid,
				  .set_tid_size = 1 };

	if (!syscall(SYS_clone3, &how, sizeof(how))) {
		run_rest(NULL);
		_exit(1);
	}
	wait(NULL);
}

#define PART(name)                                             \
	FRAME static void name(long until)                     \
	{                                                      \
		while (now_us(CLOCK_MONOTONIC) < until)        \
			for (int turn = 0; turn < 300; turn++) \
				__asm__ volatile("");          \
	}
PART(seventy)
PART(twenty)
PART(ten)

/* Takes a cycle in microseconds, and splits each turn of it 70/20/10 by the clock. */
FRAME static void split(void)
{
	long cycle = strtol(rest[0], NULL, 10), start = now_us(CLOCK_MONOTONIC);

	prctl(PR_SET_NAME, label);
	for (long at = start; at < start + milliseconds * 1000; at += cycle) {
		seventy(at + cycle * 7 / 10);
		twenty(at + cycle * 9 / 10);
		ten(at + cycle);
	}
	prctl(PR_SET_NAME, "between");
}

#define MODE(name) #name, name

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ MODE(spin) },		  { MODE(await) },	  { MODE(forked) },
		{ MODE(orphan) },	  { MODE(on_cpu0) },	  { MODE(on_cpu1) },
		{ MODE(exec_in_thread) }, { MODE(exec_on_cpu0) }, { MODE(leader_exits) },
		{ MODE(from_memfd) },	  { MODE(plugins) },	  { MODE(many) },
		{ MODE(repeat) },	  { MODE(split) },	  { MODE(with_pid) },
	};

	for (size_t i = 0; argc > 3 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (!strcmp(modes[i].name, argv[1])) {
			snprintf(label, sizeof(label), "=%s", argv[2]);
			milliseconds = strtol(argv[3], NULL, 10);
			rest = argv + 4;
			modes[i].run();
			return 0;
		}
	}
	fputs("usage: work MODE LABEL MILLISECONDS [ARGUMENT...]\n", stderr);
	return 2;
}
