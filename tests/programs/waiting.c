// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: waiting MODE [COUNT]
 *
 * Waits in known places for known times. A mode that goes on for ever says "ready" first.
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum { IDLE_THREADS = 20, PAGE = 4096 };

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t meeting;
static sem_t never;
static int there[2], back[2];
static long count;
static _Atomic pid_t phases_tid;

static long now_us(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

static pthread_t start(void *(*run)(void *), const char *name)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, (void *)name))
		abort();
	return thread;
}

static void say_ready(void)
{
	puts("ready");
	fflush(stdout);
}

FRAME static void send_byte(int fd)
{
	if (write(fd, "", 1) != 1)
		abort();
}

FRAME static void wait_on_pipe(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		abort();
}

FRAME static void compute(long milliseconds)
{
	for (long end = now_us() + milliseconds * 1000; now_us() < end;)
		for (long turn = 0; turn < 20000; turn++)
			__asm__ volatile("");
}

FRAME static void take_a_nap(long milliseconds)
{
	usleep(milliseconds * 1000);
}

FRAME static void wait_on_mutex(void)
{
	pthread_mutex_lock(&first);
	pthread_mutex_unlock(&first);
}

FRAME static void release_mutex(void)
{
	pthread_mutex_unlock(&first);
}

/* COUNT naps that are too short for events of their own. */
FRAME static void doze(void)
{
	prctl(PR_SET_TIMERSLACK, 1);
	for (long i = 0; i < count; i++)
		usleep(50);
}

FRAME static void *go_through_phases(void *name)
{
	prctl(PR_SET_NAME, name);
	phases_tid = gettid();
	compute(100);
	take_a_nap(150);
	send_byte(back[1]);
	wait_on_mutex();
	wait_on_pipe(there[0]);
	doze();
	return NULL;
}

/* The file says "running" until the thread has left its CPU. */
FRAME static void await_blocked_in(long call)
{
	char path[64], text[16];

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", phases_tid);
	for (;; usleep(10000)) {
		int fd = open(path, O_RDONLY);
		ssize_t size = read(fd, text, sizeof(text) - 1);
		char *end;

		if (size <= 0 || close(fd))
			abort();
		text[size] = '\0';
		if (strtol(text, &end, 10) == call && end > text)
			return;
	}
}

/*
 * Prints the other thread's lifetime in microseconds, which is nearly its own too. Without a COUNT,
 * each wait is sure to happen however late that thread runs, but its length is less exact.
 */
FRAME static void phases(void)
{
	long began = now_us();

	pthread_mutex_lock(&first);

	pthread_t thread = start(go_through_phases, "phases");

	wait_on_pipe(back[0]);
	if (!count)
		await_blocked_in(SYS_futex);
	take_a_nap(200);
	release_mutex();
	if (!count)
		await_blocked_in(SYS_read);
	take_a_nap(250);
	send_byte(there[1]);
	pthread_join(thread, NULL);
	printf("%ld\n", now_us() - began);
}

FRAME static void *idle(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_barrier_wait(&meeting);
	sem_wait(&never);
	return NULL;
}

static void start_idle_threads(void)
{
	pthread_barrier_init(&meeting, NULL, IDLE_THREADS + 1);
	for (int i = 0; i < IDLE_THREADS; i++)
		start(idle, "idle");
	pthread_barrier_wait(&meeting);
}

FRAME static void *hold_mutex(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_mutex_lock(&first);
	send_byte(back[1]);
	for (int i = 0; i < 20; i++)
		take_a_nap(10);
	release_mutex();
	return NULL;
}

/* One wait of 200 ms for a mutex, among threads that wait for far longer. */
FRAME static void stall(void)
{
	start_idle_threads();
	for (int i = 0; i < 30; i++)
		take_a_nap(10);
	start(hold_mutex, "holder");
	wait_on_pipe(back[0]);
	wait_on_mutex();
}

FRAME static void *lock_first_then_second(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_mutex_lock(&first);
	wait_on_pipe(there[0]);
	pthread_mutex_lock(&second);
	return NULL;
}

FRAME static void *lock_second_then_first(void *name)
{
	prctl(PR_SET_NAME, name);
	pthread_mutex_lock(&second);
	while (!pthread_mutex_trylock(&first))
		pthread_mutex_unlock(&first);
	send_byte(there[1]);
	pthread_mutex_lock(&first);
	return NULL;
}

/* A vfork's parent sleeps uninterruptibly until the child is done. */
FRAME static void *wait_for_vfork(void *name)
{
	prctl(PR_SET_NAME, name);
	if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		/* NOLINTNEXTLINE(clang-analyzer-unix.Vfork) */
		prctl(PR_SET_PDEATHSIG, 9), pause(), _exit(0);
	}
	return NULL;
}

FRAME static void *spin(void *name)
{
	prctl(PR_SET_NAME, name);
	while (!count)
		__asm__ volatile("" ::: "memory");
	return NULL;
}

FRAME static void deadlock(void)
{
	start_idle_threads();
	start(lock_first_then_second, "left");
	start(lock_second_then_first, "right");
	start(wait_for_vfork, "stuck");
	start(spin, "busy");
	say_ready();
	pause();
}

FRAME static void asleep(void)
{
	say_ready();
	wait_on_pipe(STDIN_FILENO);
	take_a_nap(1000000);
}

/* In steps, so that a leap of the clock cannot use up all of the time. */
FRAME static void busy(void)
{
	for (long i = 0; i < count; i++)
		compute(1);
}

FRAME static void *echo(void *name)
{
	prctl(PR_SET_NAME, name);
	for (long i = 0; i < count; i++) {
		wait_on_pipe(there[0]);
		send_byte(back[1]);
	}
	return NULL;
}

/* On one CPU, two context switches for each turn. */
FRAME static void ping_pong(void)
{
	pthread_t thread = start(echo, "echo");

	for (long i = 0; i < count; i++) {
		send_byte(there[1]);
		wait_on_pipe(back[0]);
	}
	pthread_join(thread, NULL);
}

FRAME static void probed(void)
{
	syscall(SYS_getppid);
}

FRAME static void calls(void)
{
	for (long i = 0; i < count; i++)
		probed();
}

FRAME static void touch_pages(void)
{
	volatile char *pages = mmap(NULL, count * PAGE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise((void *)pages, count * PAGE, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * PAGE] = 1;
}

int main(int argc, char **argv)
{
#define MODE(name)          \
	{                   \
#name, name \
	}
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		MODE(phases), MODE(stall),     MODE(deadlock), MODE(asleep),
		MODE(busy),   MODE(ping_pong), MODE(calls),    MODE(touch_pages),
	};

	if (pipe(there) || pipe(back) || sem_init(&never, 0, 0))
		return 1;
	count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (!strcmp(modes[i].name, argv[1])) {
			modes[i].run();
			return 0;
		}
	}
	return 2;
}
