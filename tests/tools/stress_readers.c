// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: stress_readers COUNT SECONDS SEED [events]
 *
 * Keeps that many sessions sampling at the highest rate, and stops and kills their readers at
 * random. Fails if one of them meets a malformed record, or if no sample came. They give random
 * recipes for the files that they see. With "events", they record waits, system calls, a counter
 * and a kprobe instead, and take snapshots.
 */
#include <linux/perf_event.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "events/dispatch.h"
#include "source/validate.h"

/* Shared by all readers. */
static struct {
	uint64_t samples, chains, files, sessions;
} * totals;

static struct sample_source *source;
static bool with_events;

static void count(uint64_t *total) /* NOLINT(readability-non-const-parameter): it is added to */
{
	__atomic_add_fetch(total, 1, __ATOMIC_RELAXED);
}

static uint16_t any_offset(long words)
{
	return (uint16_t)(random() % words * 8);
}

/*
 * A thread pointer leads to itself, to the thread's variables and to the heap. From there the list
 * goes wherever random offsets lead: in circles, to pages that are being unmapped, and to nothing.
 */
static void give_recipe(const struct ringprof_map *map)
{
	struct ringprof_recipe recipe = {
		map->inode,
		map->size,
		map->mtime,
		map->device,
		map->generation,
		map->offset,
		.index_limit = UINT32_MAX,
		.nr_steps = 1,
		.steps = { { any_offset(3), 0 } },
		.next = any_offset(3),
		.object = any_offset(3),
		.position = any_offset(8),
		.node_size = 64,
		.kind = random() % 4 ? RINGPROF_RECIPE_LIST : RINGPROF_RECIPE_STACK,
		.bare_tag = 200,
		.type = any_offset(3),
		.mark_offset = any_offset(64),
		.tag = { any_offset(8), 0, UINT8_MAX },
		.nr_keyed_words = (uint16_t)(random() % 4),
		.nr_keyed_texts = (uint16_t)(random() % 4),
	};

	for (size_t i = 0; i < RINGPROF_RECIPE_TEXTS; i++) {
		recipe.words[i] = any_offset(32);
		recipe.texts[i] = (struct ringprof_text_layout){
			any_offset(3),
			any_offset(8),
			.forms = { { 0, 1, any_offset(8) } },
			.most = RINGPROF_MAX_TEXT >> random() % 12,
		};
	}
	source->control(source, RINGPROF_IOC_RECIPE, &recipe);
}

/* Some holds are opened, most are dropped, and some are left to the module. */
static void take(struct record_sink *sink, unsigned int cpu, const struct ringprof_record *record)
{
	const struct ringprof_map *map = (const struct ringprof_map *)record;
	const struct ringprof_sample *sample = (const struct ringprof_sample *)record;
	char path[PATH_MAX];

	(void)cpu;
	sink->tallies[TALLY_LOST_READER] += event_record_is_damaged(record);
	if (with_events ? record->type >= RINGPROF_RECORD_WAIT :
			  record->type == RINGPROF_RECORD_SAMPLE)
		count(&totals->samples);
	if (record->type == RINGPROF_RECORD_SAMPLE && sample_chain(sample) &&
	    sample_chain(sample)->nr_nodes)
		count(&totals->chains);
	if (record->type != RINGPROF_RECORD_MAP || !map->hold || random() % 8 == 0)
		return;
	if (random() % 4 == 0)
		give_recipe(map);
	if (random() % 8 == 0 &&
	    !close(source->open_hold(source, map->hold, RINGPROF_FILE_OPEN, path)))
		count(&totals->files);
	source->drop_hold(source, map->hold);
}

static void mark_stale(struct record_sink *sink)
{
	(void)sink;
}

static bool ask_for_events(void)
{
	struct ringprof_waits waits = { .min_duration = random() % 2 * 100000,
					.flags = RINGPROF_WAITS_ON | RINGPROF_WAITS_WAKERS };
	struct ringprof_syscalls syscalls = { .min_duration = random() % 2 * 100000 };
	struct ringprof_event counter = { .source = RINGPROF_EVENT_SOFTWARE,
					  .target = random() % 2 ? PERF_COUNT_SW_PAGE_FAULTS :
								   PERF_COUNT_SW_CONTEXT_SWITCHES,
					  .period = 1 + random() % 20,
					  .unwind = RINGPROF_UNWIND_COPY };
	struct ringprof_event kprobe = { .source = RINGPROF_EVENT_KPROBE,
					 .function = "do_exit",
					 .period = 1,
					 .unwind = RINGPROF_UNWIND_FP };
	uint32_t self = (uint32_t)getpid();

	/* Any argument may be taken for a string. */
	for (size_t i = 0; i < RINGPROF_NR_SYSCALLS; i++)
		syscalls.calls[0][i] = (uint8_t)random();
	return !source->control(source, RINGPROF_IOC_IGNORE, &self) &&
	       !source->control(source, RINGPROF_IOC_WAITS, &waits) &&
	       !source->control(source, RINGPROF_IOC_SYSCALLS, &syscalls) &&
	       !source->control(source, RINGPROF_IOC_EVENT, &counter) &&
	       !source->control(source, RINGPROF_IOC_EVENT, &kprobe);
}

static int read_for_ever(void)
{
	uint64_t tallies[TALLY_COUNT] = { 0 };
	struct record_sink sink = { take, mark_stale, tallies };
	struct source_settings settings = {
		.frequency = with_events ? 1000 : RINGPROF_MAX_FREQUENCY,
		.unwind = random() % 4 ? UNWIND_DWARF : UNWIND_FP,
		.stack_size = RINGPROF_MIN_STACK_SIZE << random() % 9,
	};
	struct source_request request = { .settings = &settings,
					  .ring_size = RINGPROF_MIN_RING_SIZE << random() % 6,
					  .cgroup_fd = -1 };
	struct replayed replayed = { 0 };
	struct error error;
	bool unavailable = false;
	uint32_t next_thread = 0;

	/* The session of a reader that was killed may take a moment to end. */
	while (!(source = module_source_create(&request, &unavailable, &error)) && !unavailable)
		usleep(50000);
	if (!source || !source->start(source, &error)) {
		error_print(&error);
		return EXIT_FAILURE;
	}
	if (with_events && !ask_for_events()) {
		perror("stress_readers: cannot ask for events");
		return EXIT_FAILURE;
	}
	count(&totals->sessions);
	while (!tallies[TALLY_LOST_READER]) {
		poll(&(struct pollfd){ source->fd, POLLIN, 0 }, 1, 100);
		if (!source->replay(source, replayed.id + 1 + random() % 64, &replayed))
			replayed.id = 0;
		if (with_events)
			source->snapshot(source, random() % 2, &next_thread);
		source->drain(source, &sink);
	}
	fputs("stress_readers: a ring held a malformed record\n", stderr);
	return EXIT_FAILURE;
}

static pid_t start_reader(void)
{
	unsigned int seed = (unsigned int)random();
	pid_t pid = fork();

	if (pid)
		return pid;
	srandom(seed);
	_exit(read_for_ever());
}

/* Returns whether it was still alive. */
static bool kill_reader(pid_t pid)
{
	int status;

	return pid > 0 && !kill(pid, SIGKILL) && waitpid(pid, &status, 0) == pid &&
	       WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

int main(int argc, char **argv)
{
	long readers = argc >= 4 ? strtol(argv[1], NULL, 10) : 0;
	pid_t pids[RINGPROF_MAX_SESSIONS];
	bool sound = true;

	if (readers < 1 || readers > RINGPROF_MAX_SESSIONS)
		return 2;
	time_t end = time(NULL) + strtol(argv[2], NULL, 10);

	with_events = argc > 4;
	srandom((unsigned int)strtoul(argv[3], NULL, 10));
	totals = mmap(NULL, sizeof(*totals), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	for (long i = 0; i < readers; i++)
		pids[i] = start_reader();
	while (sound && (time(NULL) < end || !totals->samples || !totals->chains)) {
		pid_t *victim = &pids[random() % readers];

		/* On a slow machine, no reader may have lived long enough to see a chain. */
		usleep(random() % (time(NULL) < end ? 200000 : 2000000));
		if (random() % 4 && *victim > 0) {
			kill(*victim, random() % 3 ? SIGCONT : SIGSTOP);
		} else {
			sound = kill_reader(*victim);
			*victim = start_reader();
		}
	}
	for (long i = 0; i < readers; i++)
		sound &= kill_reader(pids[i]);
	printf("%ju sessions read %ju samples, %ju with chains, and opened %ju files\n",
	       (uintmax_t)totals->sessions, (uintmax_t)totals->samples, (uintmax_t)totals->chains,
	       (uintmax_t)totals->files);
	return sound ? EXIT_SUCCESS : EXIT_FAILURE;
}
