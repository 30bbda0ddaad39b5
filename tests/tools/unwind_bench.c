// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: unwind_bench [PROGRAM ARGUMENT...]
 *
 * Takes samples of a running program, by default a copy of itself with stacks of about 33 frames.
 * Then it unwinds them with our unwinder and with libdwfl's, both warm and from the same copied
 * bytes, and prints the CPU time that each needs for a frame.
 */
#include <elfutils/libdwfl.h>

#include "base/clock.h"
#include "tests/tools/tracee.h"
#include "unwind/memory.h"

enum { SAMPLES = 200, DEPTH = 28, SAMPLE_INTERVAL_US = 1000, MEASURE_NS = 200 * 1000 * 1000 };

struct sample {
	uint64_t registers[USER_REGISTER_COUNT];
	struct bytes pieces;
	struct user_stack stack;
};

struct bench {
	struct tracee tracee;
	struct sample samples[SAMPLES];
	const struct sample *current;
	struct stack_memory memory;
	Dwfl *dwfl;
	size_t frames;
};

/* The workload: eight functions with frames of different sizes, called in changing orders. */
static void (*const steps[8])(int depth, uint64_t path);

#define STEP(n)                                                      \
	static void step##n(int depth, uint64_t path)                \
	{                                                            \
		volatile char pad[40 + 16 * (n)];                    \
                                                                     \
		for (pad[0] = 0; !depth && pad[0] < 100; pad[0]++)   \
			continue;                                    \
		if (depth)                                           \
			steps[path % 8](depth - 1, hash_word(path)); \
		pad[1] = pad[0];                                     \
	}

/* clang-format off */
STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)

static void (*const steps[8])(int, uint64_t) = {
	step0, step1, step2, step3, step4, step5, step6, step7,
};
/* clang-format on */

static void take_samples(struct bench *bench, char **command)
{
	struct tracee *tracee = &bench->tracee;

	tracee_start(tracee, command);
	for (struct sample *sample = bench->samples; sample < bench->samples + SAMPLES; sample++) {
		ptrace(PTRACE_CONT, tracee->pid, NULL, NULL);
		usleep(SAMPLE_INTERVAL_US);
		kill(tracee->pid, SIGSTOP);
		if (!tracee_wait(tracee))
			errx(1, "the program ended too soon");
		sample->stack = tracee_sample(tracee, TRACEE_STACK_SIZE, &sample->pieces);
		sample->stack.registers =
			memcpy(sample->registers, tracee->registers, sizeof(sample->registers));
	}
	tracee_read_maps(tracee);
}

static size_t unwind_ours(struct bench *bench)
{
	static uint32_t frames[UNWIND_MAX_FRAMES];
	enum stack_end end;

	return unwind(&bench->tracee.host, &bench->tracee.space, &bench->current->stack,
		      frames + UNWIND_MAX_FRAMES, &end);
}

static pid_t next_thread(Dwfl *dwfl, void *bench, void **thread)
{
	(void)dwfl;
	if (*thread)
		return 0;
	*thread = bench;
	return ((struct bench *)bench)->tracee.pid;
}

static bool read_memory(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *bench)
{
	(void)dwfl;
	return stack_memory_read(&((struct bench *)bench)->memory, address, sizeof(*word), word);
}

static bool set_registers(Dwfl_Thread *thread, void *bench)
{
	return dwfl_thread_state_registers(thread, 0, USER_REGISTER_COUNT,
					   ((struct bench *)bench)->current->registers);
}

static int count_frame(Dwfl_Frame *frame, void *bench)
{
	Dwarf_Addr address;

	((struct bench *)bench)->frames += dwfl_frame_pc(frame, &address, NULL);
	return DWARF_CB_OK;
}

static int visit_thread(Dwfl_Thread *thread, void *bench)
{
	dwfl_thread_getframes(thread, count_frame, bench);
	return DWARF_CB_OK;
}

static void attach_libdwfl(struct bench *bench)
{
	static const Dwfl_Callbacks files = { .find_elf = dwfl_linux_proc_find_elf,
					      .find_debuginfo = dwfl_build_id_find_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .memory_read = read_memory,
						       .set_initial_registers = set_registers };

	bench->dwfl = dwfl_begin(&files);
	if (!bench->dwfl || dwfl_linux_proc_report(bench->dwfl, bench->tracee.pid) ||
	    dwfl_report_end(bench->dwfl, NULL, NULL) ||
	    !dwfl_attach_state(bench->dwfl, NULL, bench->tracee.pid, &threads, bench))
		errx(1, "libdwfl: %s", dwfl_errmsg(-1));
}

static size_t unwind_libdwfl(struct bench *bench)
{
	bench->frames = 0;
	stack_memory_init(&bench->memory, &bench->current->stack);
	dwfl_getthreads(bench->dwfl, visit_thread, bench);
	return bench->frames;
}

static size_t unwind_all(struct bench *bench, size_t (*unwinder)(struct bench *))
{
	size_t frames = 0;

	for (bench->current = bench->samples; bench->current < bench->samples + SAMPLES;
	     bench->current++)
		frames += unwinder(bench);
	return frames;
}

static double nanoseconds_a_frame(struct bench *bench, size_t (*unwinder)(struct bench *))
{
	uint64_t start = clock_ns(CLOCK_THREAD_CPUTIME_ID), elapsed, frames = 0;

	do {
		frames += unwind_all(bench, unwinder);
		elapsed = clock_ns(CLOCK_THREAD_CPUTIME_ID) - start;
	} while (elapsed < MEASURE_NS);
	return (double)elapsed / (double)frames;
}

int main(int argc, char **argv)
{
	static struct bench bench;

	if (argc == 2 && !strcmp(argv[1], "--workload"))
		for (uint64_t turn = 0;; turn++)
			step0(DEPTH, hash_word(turn % 4096));

	take_samples(&bench, argc > 1 ? argv + 1 : (char *[]){ argv[0], "--workload", NULL });
	attach_libdwfl(&bench);

	size_t our_frames = unwind_all(&bench, unwind_ours);
	size_t their_frames = unwind_all(&bench, unwind_libdwfl);
	double ours = nanoseconds_a_frame(&bench, unwind_ours);
	double theirs = nanoseconds_a_frame(&bench, unwind_libdwfl);

	printf("ringprof %.1f libdwfl %.1f ns a frame, %.1f times faster (%zu and %zu frames)\n",
	       ours, theirs, theirs / ours, our_frames, their_frames);
	return 0;
}
