// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: names-generated map|memfd|reuse|dump|hostile|bpf [FILE]
 *
 * Spends CPU time in generated code, which it names as a runtime would. Given FILE, it then stays
 * until that exists. The thread is named after the mode.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

/* push %rbp; mov %rsp, %rbp; mov $0x100000, %ecx; 1: dec %ecx; jnz 1b; pop %rbp; ret */
static const char loop[] = "\x55\x48\x89\xe5\xb9\x00\x00\x10\x00\xff\xc9\x75\xfc\x5d\xc3";

static void *generate(int fd)
{
	void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);

	if (code == MAP_FAILED)
		err(1, "mmap");
	return memcpy(code, loop, sizeof(loop));
}

__attribute__((noinline)) void enter(void (*code)(void))
{
	clock_t start = clock();

	/* A guest's CPU can stand still for longer, and the thread is charged for that. */
	for (int runs = 0; runs < 30 || clock() - start < CLOCKS_PER_SEC * 15 / 100; runs++)
		code();
}

static int create(const char *format)
{
	char path[64];

	snprintf(path, sizeof(path), format, getpid());

	int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);

	if (fd < 0)
		err(1, "%s", path);
	return fd;
}

static void announce(int map, void *code, const char *text)
{
	dprintf(map, "%lx %zx %s", (unsigned long)code, sizeof(loop), text);
}

static void run_mapped(const char *mode)
{
	int map = create("/tmp/perf-%d.map"), backing = -1;

	if (!strcmp(mode, "memfd") && ftruncate(backing = memfd_create("code", 0), 4096))
		err(1, "memfd");

	void *code = generate(backing);

	if (!strcmp(mode, "hostile")) {
		prctl(PR_SET_NAME, "a;b\n\"<\033[1m\xff");
		announce(map, code, "evil; \"</script>\033[2J\xff 99\n");
	} else {
		announce(map, code, "first\n");
	}
	if (!strcmp(mode, "reuse")) {
		announce(map, code, "sec");
		enter(code);
		dprintf(map, "ond\n");
	}
	enter(code);
}

static void put(int fd, const void *data, size_t size)
{
	if (write(fd, data, size) != (ssize_t)size)
		err(1, "write");
}

static void run_dumped(void)
{
	static const char *const names[] = { "dumped1", "dumped2" };
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 62, 0, (uint32_t)getpid() };
	int dump = create("/tmp/jit-%d.dump");
	void *code = generate(-1);
	uint64_t address = (uintptr_t)code;
	struct timespec now;

	put(dump, header, sizeof(header));
	/* This mapping is how a profiler learns of the file. */
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
		err(1, "mmap");
	for (uint64_t i = 0; i < 2; i++) {
		clock_gettime(CLOCK_MONOTONIC, &now);

		uint64_t load[] = { (64 + sizeof(loop)) << 32,
				    (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec,
				    0,
				    address,
				    address,
				    sizeof(loop),
				    i };

		put(dump, load, sizeof(load));
		put(dump, names[i], 8);
		put(dump, loop, sizeof(loop));
		enter(code);
	}
}

static int bpf_program;

static void run_bpf_once(void)
{
	char packet[64] = "";
	union bpf_attr run;

	memset(&run, 0, sizeof(run));
	run.test.prog_fd = (uint32_t)bpf_program;
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 1000;
	if (syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)))
		err(1, "running BPF");
}

static void run_bpf(void)
{
	static const struct bpf_insn count_down[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .imm = 1000 },
		{ .code = BPF_ALU64 | BPF_SUB | BPF_K, .imm = 1 },
		{ .code = BPF_JMP | BPF_JNE | BPF_K, .off = -2 },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	union bpf_attr load;

	memset(&load, 0, sizeof(load));
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)count_down;
	load.insn_cnt = sizeof(count_down) / sizeof(*count_down);
	load.license = (uintptr_t) "GPL";
	strcpy(load.prog_name, "count_down");
	bpf_program = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load));
	if (bpf_program < 0)
		err(1, "loading BPF");
	enter(run_bpf_once);
}

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "name a mode");
	prctl(PR_SET_NAME, argv[1]);
	if (!strcmp(argv[1], "bpf"))
		run_bpf();
	else if (!strcmp(argv[1], "dump"))
		run_dumped();
	else
		run_mapped(argv[1]);
	while (argc > 2 && access(argv[2], F_OK))
		usleep(50000);
	return 0;
}
