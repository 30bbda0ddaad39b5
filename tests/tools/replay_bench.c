// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: replay_bench CPUS PROCESSES SECONDS OUT
 *
 * Plays a large machine to the real recorder: every CPU busy, sampled at 1,000 Hz, in rings of the
 * default size. Each process maps what this one does, and each sample is a copy of one of 4,096
 * real stacks of this program, 30 frames or more. Prints the reader's CPU time, less that of
 * filling the rings.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/collector.h"
#include "source/module_rings.h"

enum {
	STACKS = 4096,
	DEPTH = 26,
	RED_ZONE = 128,
	MAX_RECORD = 16 << 10,
	FIRST_PID = 1 << 22, /* above every real one */
	SLICE_PERIODS = 4,   /* for which a process keeps its CPU */
};

struct user_sample {
	struct ringprof_sample sample;
	struct ringprof_user user;
	struct ringprof_piece piece;
	uint8_t bytes[];
};

static const struct source_settings sampling = { .frequency = 1000, .whole_system = true };

static struct {
	struct sample_source source;
	struct rings rings;
	uint32_t processes;
	uint64_t periods; /* that have been played */
	VEC(struct ringprof_map) maps;
	VEC(char *) paths; /* by hold, less one */
	VEC(struct user_sample *) stacks;
	uintptr_t top;
} machine;

static __attribute__((noinline)) void copy_own_stack(void)
{
	static const int order[] = { REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
				     REG_RBP, REG_RSP, REG_R8,	REG_R9,	 REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP };
	static ucontext_t context;

	getcontext(&context);

	uintptr_t start = (uintptr_t)context.uc_mcontext.gregs[REG_RSP] - RED_ZONE;
	size_t size = machine.top - start;
	struct user_sample *copy = alloc_zeroed(1, sizeof(*copy) + size);

	copy->sample = (struct ringprof_sample){
		.record = { .type = RINGPROF_RECORD_SAMPLE,
			    .flags = RINGPROF_SAMPLE_USER_STACK,
			    .size = (uint32_t)(sizeof(*copy) + size) },
		.period = NS_PER_MS,
		.count = 1,
	};
	for (size_t i = 0; i < ARRAY_SIZE(order); i++)
		copy->user.registers[i] = (uint64_t)context.uc_mcontext.gregs[order[i]];
	copy->user.copy_end = copy->user.top = machine.top;
	copy->piece = (struct ringprof_piece){ .address = start, .size = (uint32_t)size };
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): it came from a register */
	memcpy(copy->bytes, (const void *)start, size);
	vec_push(&machine.stacks, copy);
}

/* Four call sites, so that a path's bits choose the frames. */
static __attribute__((noipa)) void descend(int depth, uint64_t path)
{
	volatile char pad[96];

	if (!depth)
		copy_own_stack();
	else if (path % 4 == 0)
		descend(depth - 1, path / 4), pad[0] = 0;
	else if (path % 4 == 1)
		descend(depth - 1, path / 4), pad[1] = 1;
	else if (path % 4 == 2)
		descend(depth - 1, path / 4), pad[2] = 2;
	else
		descend(depth - 1, path / 4), pad[3] = 3;
	pad[4] = 4;
	(void)pad;
}

static void read_own_maps(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX], mode[5];
	struct ringprof_map map = { 0 };
	struct stat status;
	int path;

	while (maps && fgets(line, sizeof(line), maps)) {
		line[strcspn(line, "\n")] = '\0';
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
		if (sscanf(line, "%llx-%llx %4s %llx %*s %*s %n", &map.start, &map.end, mode,
			   &map.offset, &path) != 4 ||
		    mode[2] != 'x' || stat(line + path, &status))
			continue;
		vec_push(&machine.paths, alloc_string(line + path));
		map.record = (struct ringprof_record){ .type = RINGPROF_RECORD_MAP,
						       .flags = RINGPROF_MAP_FILE,
						       .size = sizeof(map) };
		map.hold = machine.paths.count;
		map.inode = status.st_ino;
		map.size = (uint64_t)status.st_size;
		map.mtime = file_mtime(&status);
		vec_push(&machine.maps, map);
	}
	if (!maps || fclose(maps))
		err(1, "/proc/self/maps");
}

static uint64_t now(struct sample_source *source)
{
	(void)source;
	return NS_PER_S + machine.periods * NS_PER_MS;
}

static void identify(uint32_t id, struct ringprof_record *record)
{
	record->time = now(NULL);
	record->start_time = 1;
	record->id = record->pid = record->tid = id;
	memcpy(record->comm, "replayed", sizeof("replayed"));
}

static void play_period(void)
{
	vec_for_each(ring, &machine.rings.rings) {
		uint64_t draw = hash_word(hash_word(machine.periods << 16 | ring->cpu));
		uint64_t slice = hash_word(machine.periods / SLICE_PERIODS << 16 | ring->cpu);
		const struct ringprof_record *stack =
			&machine.stacks.items[draw % STACKS]->sample.record;
		uint8_t *slot =
			(uint8_t *)ring->data + (ring->control->head & (machine.rings.size - 1));
		struct ringprof_record *record = memcpy(slot, stack, stack->size);

		identify(FIRST_PID + (uint32_t)(slice % machine.processes), record);
		record->time += draw / STACKS % NS_PER_MS;
		ring->control->head += record->size;
	}
	machine.periods++;
}

/* Until the module would wake the reader. */
static void fill_rings(uint64_t last_period)
{
	const struct ringprof_control *first = machine.rings.rings.items[0].control;

	while (machine.periods < last_period && first->head - first->tail < machine.rings.size / 8)
		play_period();
}

static bool start(struct sample_source *source, struct error *error)
{
	(void)source, (void)error;
	return true;
}

static void stop(struct sample_source *source)
{
	(void)source;
}

static uint64_t drain(struct sample_source *source, struct record_sink *sink)
{
	rings_drain(&machine.rings, now(source), sink);
	return now(source);
}

static bool replay(struct sample_source *source, uint32_t id, struct replayed *replayed)
{
	struct ringprof_process process = {
		.record = { .type = RINGPROF_RECORD_EXISTING, .size = sizeof(process) },
	};
	struct bytes *queue = &machine.rings.heap.replayed;
	size_t before = queue->count;

	(void)source;
	id = id < FIRST_PID ? FIRST_PID : id;
	if (id >= FIRST_PID + machine.processes)
		return false;
	identify(id, &process.record);
	vec_append(queue, (const uint8_t *)&process, sizeof(process));
	vec_for_each(map, &machine.maps) {
		identify(id, &map->record);
		vec_append(queue, (const uint8_t *)map, sizeof(*map));
	}
	*replayed = (struct replayed){ id, queue->items + before, queue->count - before };
	return true;
}

static int open_hold(struct sample_source *source, uint64_t hold, enum ringprof_file_action how,
		     char *path)
{
	(void)source, (void)how;
	snprintf(path, PATH_MAX, "%s", hold ? machine.paths.items[hold - 1] : "");

	int fd = open(path, O_RDONLY | O_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

static void drop_hold(struct sample_source *source, uint64_t hold)
{
	(void)source, (void)hold;
}

static bool is_mapped(struct sample_source *source, struct ringprof_range range)
{
	(void)source, (void)range;
	return true;
}

static void warn_of(void *context, const char *text)
{
	(void)context;
	warnx("%s", text);
}

static void build_machine(uint32_t cpus)
{
	machine.source = (struct sample_source){
		.name = "replay",
		.settings = &sampling,
		.cpus = cpus,
		.now = now,
		.start = start,
		.stop = stop,
		.drain = drain,
		.replay = replay,
		.open_hold = open_hold,
		.drop_hold = drop_hold,
		.is_mapped = is_mapped,
	};
	machine.rings.size = source_default_ring_size(cpus, UINT64_C(16) << 30, false);
	machine.rings.max_record = MAX_RECORD;
	for (uint32_t cpu = 0; cpu < cpus; cpu++)
		vec_push(&machine.rings.rings,
			 (struct ring){ .control = alloc_zeroed(1, sizeof(struct ringprof_control)),
					.data = alloc_zeroed(1, machine.rings.size + MAX_RECORD),
					.cpu = cpu });
	read_own_maps();
	for (uint64_t i = 0; i < STACKS; i++)
		descend(DEPTH, hash_word(i));
}

/* Returns the CPU time that went into filling the rings. */
static uint64_t play(struct collector *collector, uint64_t periods)
{
	uint64_t filling = 0;
	struct error error;
	bool going = collector_start(collector, 0, &error);

	while (going && machine.periods < periods) {
		uint64_t began = clock_ns(CLOCK_THREAD_CPUTIME_ID);

		fill_rings(periods);
		filling += clock_ns(CLOCK_THREAD_CPUTIME_ID) - began;
		going = collector_poll(collector, &error);
	}
	collector_stop(collector);
	while (going && !collector_settle(collector, 100))
		continue;
	if (!going || !collector_finish(collector, &error))
		errx(1, "%s", error.message);
	return filling;
}

int main(int argc, char **argv)
{
	uint64_t numbers[3] = { 0 };
	struct collector_settings settings = { 0 };
	struct child broker;
	struct error error;

	for (int i = 0; argc == 5 && i < 3; i++)
		numbers[i] = strtoull(argv[1 + i], NULL, 10);
	if (!numbers[0] || numbers[0] > UINT16_MAX || !numbers[1] || !numbers[2])
		errx(2, "usage: replay_bench CPUS PROCESSES SECONDS OUT");

	int fd = open(argv[4], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0644);

	if (fd < 0)
		err(1, "%s", argv[4]);
	if (!broker_start(&broker, (struct broker_rights){ 0 }, &error))
		errx(1, "%s", error.message);
	machine.top = (uintptr_t)(argv - 1); /* where the kernel put argc */
	machine.processes = (uint32_t)numbers[1];
	build_machine((uint32_t)numbers[0]);

	uint64_t began = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	struct profile_writer *writer = profile_writer_create(fd, argv[4]);
	struct collector *collector =
		collector_create(&settings, &machine.source, &broker, writer, warn_of, NULL);
	uint64_t filling = play(collector, numbers[2] * sampling.frequency);
	uint64_t spent = clock_ns(CLOCK_PROCESS_CPUTIME_ID) - began - filling;
	struct summary summary = collector_status(collector).summary;

	printf("samples %" PRIu64 " complete %" PRIu64 " lost %" PRIu64 " cpu_ns %" PRIu64 "\n",
	       summary.samples, summary.ends[STACK_END_COMPLETE], tallies_lost(summary.tallies),
	       spent);
	collector_destroy(collector);
	profile_writer_destroy(writer);
	broker_stop(&broker);
	return 0;
}
