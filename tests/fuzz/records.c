// SPDX-License-Identifier: GPL-2.0-only
/*
 * Cuts the input into records, puts them into two rings, and records a profile from those, which
 * must then read back whole. Most records are tamed first, so that they pass the checks and are
 * about the same few processes and addresses. Every mapped file is a copy of the vdso.
 */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/collector.h"
#include "profile/reader.h"
#include "source/module_rings.h"

#include "input.h"
#include "recording.h"

enum {
	RING_SIZE = 64 << 10,
	MAX_RECORD = 4096,
	CPUS = 2,
	PAGE = 4096,
	STACK = 0x100000,
	DETAIL = 128
};
enum { UNTAMED = 0xf8, LOSS = 0xf0, POLL = 0xe0 }; /* a record's first byte, from here up */

static struct rings rings;
static struct ringprof_control controls[CPUS];
static uint64_t ring_data[CPUS][(RING_SIZE + MAX_RECORD) / 8];
static struct stat file_status;
static int file;

static uint64_t drain(struct sample_source *source, struct record_sink *sink)
{
	rings_drain(&rings, clock_now, sink);
	return now(source);
}

static bool is_mapped(struct sample_source *source, struct ringprof_range range)
{
	(void)source;
	return range.end & 0x1000;
}

static int open_hold(struct sample_source *source, uint64_t hold, enum ringprof_file_action how,
		     char *path)
{
	(void)source, (void)how;
	memcpy(path, "/bin/x", sizeof("/bin/x"));
	return hold % 8 == 7 ? -ENOENT : dup(file);
}

static bool name_kernel(struct sample_source *source, uint64_t address,
			struct kernel_symbol *symbol)
{
	(void)source;
	*symbol = (struct kernel_symbol){ "function", address % 3 ? NULL : "module", 1 };
	return address % 2;
}

static int obey(struct sample_source *source, unsigned long request, void *argument)
{
	(void)source, (void)request, (void)argument;
	return 0;
}

static bool snapshot(struct sample_source *source, enum ringprof_snapshot_kind kind, uint32_t *id)
{
	(void)source, (void)kind;
	*id = 0;
	return true;
}

static void tame_detail(struct ringprof_sample *sample)
{
	struct ringprof_wait *wait = (void *)(sample + 1);
	struct ringprof_syscall *call = (void *)(sample + 1);

	sample->detail_size = DETAIL;
	wait->start = clock_now;
	if (sample->record.type == RINGPROF_RECORD_WAIT) {
		wait->state %= RINGPROF_WAIT_SHORT + 1;
		wait->waker.id %= 3;
	} else if (sample->record.type == RINGPROF_RECORD_SYSCALL) {
		sample->nr_kernel = 0;
		call->number %= 512;
		for (size_t i = 0; i < ARRAY_SIZE(call->text_sizes); i++)
			call->text_sizes[i] %= 7;
	}
}

static size_t tame_sample(struct ringprof_sample *sample, size_t size)
{
	sample->count = sample->count % 3 + 1;
	sample->period = NS_PER_MS << sample->period % 3;
	sample->nr_kernel %= 4;
	sample->record.flags &= (uint16_t)~RINGPROF_SAMPLE_CHAIN; /* chain.c has those */

	sample->detail_size = 0;
	if (sample->record.type >= RINGPROF_RECORD_WAIT)
		tame_detail(sample);

	struct ringprof_user *user =
		(void *)((uint64_t *)(sample + 1) + sample->detail_size / 8 + sample->nr_kernel);
	struct ringprof_piece *piece = (void *)(user + 1);
	uint64_t *words = (void *)(piece + 1);

	for (size_t i = 0; i < ARRAY_SIZE(user->registers); i++)
		user->registers[i] =
			i == 16 ? user->registers[i] % (4 * PAGE) : STACK + user->registers[i] % 64;
	*piece = (struct ringprof_piece){ STACK, (uint32_t)size / 8 * 8, 0 };
	for (size_t i = 0; i < size / 8; i++)
		words[i] = words[i] % 2 ? STACK + words[i] % 256 - 1 : words[i] % (4 * PAGE);
	return (size_t)((char *)words - (char *)sample) + piece->size;
}

static size_t tame_map(struct ringprof_map *map)
{
	map->start = map->start % 4 * PAGE;
	map->end = map->start + (map->end % 2 + 1) * PAGE;
	map->offset = map->offset % 2 * PAGE;
	map->inode %= 3;
	map->device = map->generation = 0;
	map->size = (uint64_t)file_status.st_size + (map->size % 8 == 7);
	map->mtime = file_mtime(&file_status);
	map->fs_magic = (uint64_t[]){ 0, 0, TMPFS_MAGIC, FUSE_SUPER_MAGIC }[map->fs_magic % 4];
	map->mount %= 2;
	return sizeof(*map);
}

static void tame(struct ringprof_record *record, uint8_t choice, size_t size)
{
	struct ringprof_process *process = (struct ringprof_process *)record;

	record->type = choice % 2 ? RINGPROF_RECORD_SAMPLE + choice / 2 % 2 : choice / 2 % 12;
	record->time = clock_now;
	record->start_time %= 2;
	record->id %= 3;
	record->exec_id %= 2;
	if (record->type == RINGPROF_RECORD_SAMPLE || record->type >= RINGPROF_RECORD_WAIT) {
		record->size = (uint32_t)tame_sample((struct ringprof_sample *)record, size);
	} else if (record->type == RINGPROF_RECORD_MAP) {
		record->size = (uint32_t)tame_map((struct ringprof_map *)record);
	} else {
		process->forker_id %= 3;
		process->command_size %= 33;
		record->size = sizeof(*process) + 32;
	}
}

/* Takes a byte that chooses, a byte for the length, and that many more. Returns how many in all. */
static size_t put_record(const uint8_t *data, size_t size)
{
	size_t length = data[1] < size - 2 ? data[1] : size - 2, cpu = data[1] % CPUS;
	struct ringprof_control *control = &controls[cpu];
	struct ringprof_record *record = (void *)((char *)ring_data[cpu] + control->head);

	if (control->head > RING_SIZE - MAX_RECORD)
		return size;
	/* The bytes repeat, so that a few of them reach every field. */
	for (size_t i = 0; i < 1024; i++)
		((uint8_t *)record)[i] = length ? data[2 + i % length] : 0;
	if (data[0] >= UNTAMED) {
		control->head += length / 8 * 8;
		return 2 + length;
	}
	if (data[0] >= LOSS) {
		control->counts[data[0] % 8]++;
		control->records_lost_at = clock_now;
	}
	tame(record, data[0], length);
	control->head += record->size;
	return 2 + length;
}

static void record_input(const uint8_t *data, size_t size, int out)
{
	struct sample_source source = { .name = "fuzz",
					.settings = &(struct source_settings){ .frequency = 1000,
									       .unwind = size % 2 },
					.cpus = CPUS,
					.now = now,
					.start = start,
					.stop = stop,
					.drain = drain,
					.replay = replay,
					.open_hold = open_hold,
					.drop_hold = drop_hold,
					.is_mapped = is_mapped,
					.name_kernel = name_kernel,
					.control = obey,
					.snapshot = snapshot };
	/* One call is enough to have any decoded, and is quick to set up. */
	char *calls[] = { "read" };
	struct event_choice probe = { .name = "page-faults" };
	struct collector_settings settings = { .events = { .off_cpu = true,
							   .syscalls = { calls, 1, 1 },
							   .probes = { &probe, 1, 1 },
							   .every_thread = true } };
	struct child no_broker = { .socket = -1 };
	struct profile_writer *writer = profile_writer_create(out, "output");
	struct collector *collector =
		collector_create(&settings, &source, &no_broker, writer, ignore_warning, NULL);
	struct error error;

	if (!collector_start_events(collector, &error) || !collector_start(collector, 0, &error))
		abort();
	for (size_t at = 0; at + 2 <= size; at += put_record(data + at, size - at)) {
		clock_now += NS_PER_MS;
		if (data[at] < POLL)
			continue;
		clock_now += data[at] == POLL ? 1000 * NS_PER_S : data[at] % 8 * 100 * NS_PER_MS;
		if (!collector_poll(collector, &error))
			abort();
	}
	collector_stop(collector);
	while (!collector_settle(collector, 1))
		;
	if (!collector_finish(collector, &error))
		abort();
	collector_destroy(collector);
	profile_writer_destroy(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int out = memfd_create("output", 0);

	if (!file) {
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		const Elf64_Ehdr *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);

		file = input_file((const uint8_t *)vdso,
				  vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize);
		fstat(file, &file_status);
	}
	clock_now = NS_PER_S;
	rings = (struct rings){ .size = RING_SIZE, .max_record = MAX_RECORD };
	for (unsigned int cpu = 0; cpu < CPUS; cpu++) {
		controls[cpu] = (struct ringprof_control){ 0 };
		vec_push(&rings.rings,
			 (struct ring){ &controls[cpu], (uint8_t *)ring_data[cpu], .cpu = cpu });
	}
	record_input(data, size, out);
	rings_deinit(&rings);
	read_back(out);
	return 0;
}
