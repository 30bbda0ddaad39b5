// SPDX-License-Identifier: GPL-2.0-only
/* usage: locks MODE. Each mode makes threads wait for a reason that is known. */
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

enum { HOLD_US = 300000, WAITERS = 3 };

static pthread_mutex_t cache = PTHREAD_MUTEX_INITIALIZER, disk = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t *unnamed;
static struct {
	long version[8];
	pthread_rwlock_t lock;
} table = { .lock = PTHREAD_RWLOCK_INITIALIZER };

struct role {
	const char *name;
	void (*act)(void);
	pthread_t thread;
};

static struct role roles[8];
static int role_count, started;

static void *play(void *argument)
{
	const struct role *role = argument;

	prctl(PR_SET_NAME, role->name);
	__atomic_add_fetch(&started, 1, __ATOMIC_SEQ_CST);
	role->act();
	return NULL;
}

static void start(const char *name, void (*act)(void), int count)
{
	for (; count; count--) {
		struct role *role = &roles[role_count++];

		*role = (struct role){ name, act, 0 };
		pthread_create(&role->thread, NULL, play, role);
	}
	while (__atomic_load_n(&started, __ATOMIC_SEQ_CST) < role_count)
		usleep(1000);
}

static FRAME void slow_refresh(void)
{
	usleep(HOLD_US);
}

static FRAME void compute(void)
{
	struct timespec used;

	do {
		for (volatile int i = 0; i < 100000; i++)
			continue;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	} while (!used.tv_sec && used.tv_nsec < HOLD_US * 1000L);
}

static FRAME void lookup(void)
{
	pthread_mutex_lock(&cache);
	pthread_mutex_unlock(&cache);
}

static FRAME void look_into_heap(void)
{
	pthread_mutex_lock(unnamed);
	pthread_mutex_unlock(unnamed);
}

static FRAME void read_table(void)
{
	pthread_rwlock_rdlock(&table.lock);
	pthread_rwlock_unlock(&table.lock);
}

static FRAME void write_table(void)
{
	pthread_rwlock_wrlock(&table.lock);
	pthread_rwlock_unlock(&table.lock);
}

/* Its waiters start only once it has the first lock. */
static FRAME void flush_cache(void)
{
	pthread_mutex_lock(&cache);
	start("worker", lookup, WAITERS);
	pthread_mutex_lock(&disk);
	pthread_mutex_unlock(&disk);
	pthread_mutex_unlock(&cache);
}

static FRAME void await_work(void)
{
	pthread_mutex_lock(&disk);
	pthread_cond_wait(&has_work, &disk);
	pthread_mutex_unlock(&disk);
}

/* The pool is there to be told from contention. */
static void refresh(void)
{
	start("pool", await_work, 1);
	pthread_mutex_lock(&cache);
	start("worker", lookup, WAITERS);
	for (int i = 0; i < 3; i++)
		slow_refresh();
	pthread_mutex_unlock(&cache);
	pthread_cond_broadcast(&has_work);
}

static void busy(void)
{
	unnamed = calloc(1, sizeof(pthread_mutex_t));
	pthread_mutex_lock(unnamed);
	start("worker", look_into_heap, 1);
	compute();
	pthread_mutex_unlock(unnamed);
}

static void rwlock(void)
{
	pthread_rwlock_wrlock(&table.lock);
	start("reader", read_table, 1);
	start("writer", write_table, 1);
	slow_refresh();
	pthread_rwlock_unlock(&table.lock);
}

/* Takes the lock that the flusher will want. */
static void start_flusher(void)
{
	pthread_mutex_lock(&disk);
	roles[role_count++] = (struct role){ "flusher", flush_cache, 0 };
	pthread_create(&roles[0].thread, NULL, play, roles);
	while (__atomic_load_n(&started, __ATOMIC_SEQ_CST) < 1 + WAITERS)
		usleep(1000);
}

static void chain(void)
{
	start_flusher();
	slow_refresh();
	pthread_mutex_unlock(&disk);
}

static void deadlock(void)
{
	start_flusher();
	alarm(1);
	lookup();
}

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/*
 * It asks for 1 ms of sleep fifteen times, and runs only in the pauses of a hog, which are 20 ms
 * apart. Both have real-time priorities, since a fair scheduler may or may not let it in sooner.
 */
static void starve(void)
{
	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	if (!fork()) {
		prctl(PR_SET_NAME, "hog");
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 2 });
		for (;;) {
			for (long end = microseconds() + 20000; microseconds() < end;)
				continue;
			usleep(200);
		}
	}
	prctl(PR_SET_NAME, "victim");
	for (int i = 0; i < 15; i++)
		usleep(1000);
}

int main(int argc, char **argv)
{
	static const struct role modes[] = {
		{ "refresh", refresh, 0 }, { "busy", busy, 0 },		{ "rwlock", rwlock, 0 },
		{ "chain", chain, 0 },	   { "deadlock", deadlock, 0 }, { "starve", starve, 0 },
	};

	for (size_t i = 0; argc == 2 && i < sizeof(modes) / sizeof(*modes); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		prctl(PR_SET_NAME, "holder");
		modes[i].act();
		for (int role = 0; role < role_count; role++)
			pthread_join(roles[role].thread, NULL);
		return 0;
	}
	return 2;
}
