// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: runtimes-jit CASE  Generates code and names it, as a runtime might. The thread is "=CASE".
 */
#define _GNU_SOURCE
#include <alloca.h>
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))

typedef void generated(void (*callee)(void));

/* sub rsp, 8; call rdi; add rsp, 8; ret */
static const char bare[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
/* The same, but it returns by pop rax; jmp rax, which tells nothing of its frame. */
static const char opaque[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\x58\xff\xe0";
static char label[16], map_path[64];

FRAME void hot(void)
{
	prctl(PR_SET_NAME, label);
	for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 4;)
		for (volatile int i = 0; i < 100000; i++)
			continue;
	prctl(PR_SET_NAME, "between");
	__asm__ volatile(""); /* a tail call would leave out this frame */
}

FRAME void middle(generated *code)
{
	code(hot);
	__asm__ volatile("");
}

/* It keeps a frame pointer, and middle() does not. */
FRAME void outer(void *code, size_t room)
{
	*(volatile char *)alloca(room) = 0;
	middle((generated *)code);
}

static void write_map(char *code, const char *name, long fillers)
{
	FILE *map = fopen(map_path, "w");

	fprintf(map, "%p %zx %s\n", code, sizeof(opaque), name);
	for (long i = 0; i < fillers; i++)
		fprintf(map, "%lx 40 some.package.with.a.long.name.Class%ld.method(int, int)\n",
			0x10000000 + 64 * i, i);
	fclose(map);
}

/* As V8 does, it maps the dump while that is empty. */
static int open_dump(void)
{
	char path[64];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());

	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);

	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) == MAP_FAILED)
		err(1, "%s", path);
	return fd;
}

static void write_dump(int fd, char *code)
{
	struct {
		uint32_t magic, version, size, machine, padding, pid;
		uint64_t time, flags;
		uint32_t type, record_size;
		uint64_t record_time, ids, mapped_at, start, code_size, index;
		char name[8];
	} dump = { 0x4a695444,
		   1,
		   40,
		   62,
		   .record_size = 64,
		   .start = (uintptr_t)code,
		   .code_size = sizeof(bare),
		   .name = "step" };

	if (write(fd, &dump, sizeof(dump)) != sizeof(dump))
		err(1, "write");
}

static char *map_library(void)
{
	int fd = open("Library.dll", O_RDWR | O_CREAT | O_TRUNC, 0644);

	if (write(fd, "MZ", 2) != 2 || pwrite(fd, bare, sizeof(bare), 4096) != sizeof(bare))
		err(1, "write");
	return mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 4096);
}

int main(int argc, char **argv)
{
	const char *name = argv[argc - 1];
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

#define IS(text) (!strcmp(name, text))
	/* The child stays a zombie for a while. */
	if (IS("at-exit") && fork()) {
		waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOWAIT);
		return sleep(1);
	}
	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());
	memcpy(code, IS("opaque") ? opaque : bare, IS("opaque") ? sizeof(opaque) : sizeof(bare));
	if (IS("again") || IS("replaced")) {
		strcpy(label, "before");
		write_map(memcpy(code + 64, bare, sizeof(bare)), "first", 0);
		outer(code + 64, 16);
		if (IS("replaced"))
			unlink(map_path);
		write_map(code, "step", 3);
	} else if (IS("dll")) {
		write_map(code = map_library(), "step", 0);
	} else if (IS("both")) {
		write_dump(open_dump(), code + 64);
		write_map(code, "step", 0);
	} else if (IS("half-dump")) {
		write_dump(open_dump(), code + 64);
		dprintf(STDOUT_FILENO, "ready\n");
		for (;;)
			outer(code, 16);
	} else if (IS("bare") || IS("opaque")) {
		write_map(code, "step", 0);
	}

	int dump = IS("late-dump") ? open_dump() : -1;

	snprintf(label, sizeof(label), "=%s", name);
	outer(code, 16);
	if (IS("at-exit") || IS("million"))
		write_map(code, "step", IS("million") ? 1200000 : 0);
	if (dump >= 0)
		write_dump(dump, code);
	return 0;
}
