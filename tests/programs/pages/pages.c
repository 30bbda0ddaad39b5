// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: pages small|transparent|2M|1G open|closed|keyed|moving [WORD...]
 *
 * Three threads, "=spin", "=nap" and "=rest", work under large frames that they never touch again.
 * The first word says in which pages their stacks lie. The second says what becomes of the frames:
 * nothing, PROT_NONE, a protection key that the threads lack, or endless moves between two NUMA
 * nodes, which "=spin" makes. Prints a line once all are there.
 */
#include <err.h>
#include <linux/mman.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

enum { PAGE = 4096, HUGE_PAGE = 2 << 20, THREADS = 3 };

struct work {
	const char *name;
	void (*leaf)(void);
	char *start, *end; /* pages with the outer frames, and nothing that is still in use */
};

static pthread_barrier_t arrived;

FRAME void spin(void)
{
	for (;;)
		KEEP(0);
}

FRAME void move(void)
{
	for (unsigned long from = 1, to = 2;; from ^= 3, to ^= 3)
		syscall(SYS_migrate_pages, 0, 3, &from, &to);
}

FRAME void nap(void)
{
	for (;;)
		usleep(10000);
}

FRAME void rest(void)
{
	for (;;)
		pause();
}

static char *page_of(char *address)
{
	return address - (uintptr_t)address % PAGE;
}

FRAME void inner(struct work *work)
{
	char room[6000];

	KEEP(memset(room, 1, sizeof(room)));
	work->start = page_of(room + PAGE);
	prctl(PR_SET_NAME, work->name);
	pthread_barrier_wait(&arrived);
	work->leaf();
}

FRAME void middle(struct work *work)
{
	char room[6000];

	KEEP(memset(room, 1, sizeof(room)));
	inner(work);
}

FRAME void *outer(void *data)
{
	struct work *work = data;
	char room[6000];

	KEEP(memset(room, 1, sizeof(room)));
	work->end = page_of(room + PAGE);
	middle(work);
	return NULL;
}

/* Room for each thread's stack, at a multiple of the huge page's size. */
static char *map_stacks(const char *pages)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	size_t size = (size_t)(THREADS + 1) * HUGE_PAGE;

	if (!strcmp(pages, "2M"))
		flags |= MAP_HUGETLB | MAP_HUGE_2MB;
	if (!strcmp(pages, "1G"))
		flags |= MAP_HUGETLB | MAP_HUGE_1GB;

	char *start = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, -1, 0);

	if (start == MAP_FAILED)
		return NULL;
	if (!(flags & MAP_HUGETLB))
		madvise(start, size, strcmp(pages, "small") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	return start + -(uintptr_t)start % HUGE_PAGE;
}

int main(int argc, char **argv)
{
	static struct work works[THREADS] = {
		{ .name = "=spin", .leaf = spin },
		{ .name = "=nap", .leaf = nap },
		{ .name = "=rest", .leaf = rest },
	};

	if (argc < 3)
		errx(2, "usage: pages small|transparent|2M|1G open|closed|keyed|moving [WORD...]");

	char *stacks = map_stacks(argv[1]);
	/* Threads inherit the lack of access. */
	int key = strcmp(argv[2], "keyed") ? 0 : pkey_alloc(0, PKEY_DISABLE_ACCESS);

	if (!stacks || key < 0)
		err(1, "no %s pages that are %s", argv[1], argv[2]);
	if (!strcmp(argv[2], "moving")) {
		memset(stacks, 1, (size_t)THREADS * HUGE_PAGE);
		works[0].leaf = move;
	}
	pthread_barrier_init(&arrived, NULL, THREADS + 1);
	for (size_t i = 0; i < THREADS; i++) {
		pthread_attr_t attributes;
		pthread_t thread;

		pthread_attr_init(&attributes);
		pthread_attr_setstack(&attributes, stacks + i * HUGE_PAGE, HUGE_PAGE);
		pthread_create(&thread, &attributes, outer, &works[i]);
	}
	pthread_barrier_wait(&arrived);
	for (struct work *work = works; work < works + THREADS; work++) {
		size_t size = (size_t)(work->end - work->start);

		if (key ? pkey_mprotect(work->start, size, PROT_READ | PROT_WRITE, key) :
			  !strcmp(argv[2], "closed") && mprotect(work->start, size, PROT_NONE))
			err(1, "cannot protect the frames");
	}
	puts("ready");
	fflush(stdout);
	rest();
}
