// SPDX-License-Identifier: GPL-2.0-only
/* Samples from a session of the kernel module. */
#include <errno.h>
#include <limits.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "privsep/cgroups.h"
#include "source/module_probe.h"
#include "source/module_rings.h"

struct module_source {
	struct sample_source source;
	uint32_t nr_cpus;
	struct rings rings;
	uint64_t missed, missed_events; /* the module's counts, as of the last drain */
	struct ringprof_symbol symbol;
};

static struct module_source *module_of(struct sample_source *source)
{
	return (struct module_source *)source;
}

static bool has_ring(const struct module_source *module, unsigned int cpu)
{
	vec_for_each(ring, &module->rings.rings)
		if (ring->cpu == cpu)
			return true;
	return false;
}

/* Maps the rings that have appeared since the last call. Sets errno if one cannot be mapped. */
static bool map_rings(struct module_source *module)
{
	size_t span = (size_t)module->rings.size + module->rings.max_record;
	size_t page = (size_t)getpagesize();

	for (unsigned int cpu = 0; cpu < module->nr_cpus; cpu++) {
		if (has_ring(module, cpu))
			continue;
		void *control = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED,
				     module->source.fd, (off_t)RINGPROF_CONTROL_OFFSET(cpu));

		if (control == MAP_FAILED && errno == ENXIO)
			continue;
		if (control == MAP_FAILED)
			return false;
		void *data = mmap(NULL, span, PROT_READ, MAP_SHARED, module->source.fd,
				  (off_t)RINGPROF_DATA_OFFSET(cpu));

		if (data == MAP_FAILED) {
			munmap(control, page);
			return false;
		}
		vec_push(&module->rings.rings,
			 (struct ring){ .control = control, .data = data, .cpu = cpu });
	}
	return true;
}

static struct ringprof_sync synchronize(const struct sample_source *source)
{
	struct ringprof_sync sync = { 0 };

	ioctl(source->fd, RINGPROF_IOC_SYNC, &sync);
	return sync;
}

static uint64_t now(struct sample_source *source)
{
	return synchronize(source).time;
}

static bool start(struct sample_source *source, struct error *error)
{
	if (!ioctl(source->fd, RINGPROF_IOC_START))
		return true;
	error_set(error, "cannot start sampling: %s", strerror(errno));
	return error_advise(error, "'dmesg' may say why.");
}

static void stop(struct sample_source *source)
{
	ioctl(source->fd, RINGPROF_IOC_STOP);
}

static uint64_t drain(struct sample_source *source, struct record_sink *sink)
{
	struct module_source *module = module_of(source);
	struct ringprof_sync sync = synchronize(source);

	/* A ring that cannot be mapped now is tried again next time. */
	if (sync.nr_rings > module->rings.rings.count)
		map_rings(module);
	if (sync.missed > module->missed) {
		sink->tallies[TALLY_LOST_RECORDS] += sync.missed - module->missed;
		module->missed = sync.missed;
		sink->mark_stale(sink);
	}
	if (sync.missed_events > module->missed_events) {
		sink->tallies[TALLY_LOST_NESTED] += sync.missed_events - module->missed_events;
		module->missed_events = sync.missed_events;
	}
	if (sync.late_uprobes)
		source->warning =
			"a process entered the cgroup before its uprobes were in place, so "
			"its first calls may be missing";
	rings_drain(&module->rings, sync.time, sink);
	return sync.time;
}

/* A process that cannot be described now comes back without records. */
static bool replay(struct sample_source *source, uint32_t id, struct replayed *replayed)
{
	struct bytes *queue = &module_of(source)->rings.heap.replayed;
	struct ringprof_replay request;
	int cause = ENOSPC;

	for (uint32_t room = 64 << 10; cause == ENOSPC && room <= RINGPROF_MAX_REPLAY; room *= 4) {
		vec_reserve(queue, room);
		request = (struct ringprof_replay){
			.buffer = (uintptr_t)(queue->items + queue->count), .size = room, .id = id
		};
		cause = ioctl(source->fd, RINGPROF_IOC_REPLAY, &request) ? errno : 0;
	}
	*replayed = (struct replayed){ .id = request.id,
				       .records = queue->items + queue->count,
				       .size = cause ? 0 : request.size };
	queue->count += replayed->size;
	return cause != ESRCH;
}

static int control(struct sample_source *source, unsigned long request, void *argument)
{
	return ioctl(source->fd, request, argument) ? -errno : 0;
}

static bool snapshot(struct sample_source *source, enum ringprof_snapshot_kind kind, uint32_t *id)
{
	struct rings *rings = &module_of(source)->rings;
	uint32_t room = 2 * rings->max_record + (256 << 10);

	vec_reserve(&rings->heap.replayed, room);

	struct ringprof_snapshot request = {
		.buffer = (uintptr_t)(rings->heap.replayed.items + rings->heap.replayed.count),
		.size = room,
		.id = *id,
		.kind = kind,
	};

	if (control(source, RINGPROF_IOC_SNAPSHOT, &request))
		return false;
	rings->heap.replayed.count += request.size;
	*id = request.id;
	return true;
}

static int open_hold(struct sample_source *source, uint64_t hold, enum ringprof_file_action how,
		     char *path) /* NOLINT(readability-non-const-parameter): the module writes it */
{
	struct ringprof_file request = {
		.hold = hold, .path = (uintptr_t)path, .path_size = PATH_MAX, .action = how
	};
	int fd = ioctl(source->fd, RINGPROF_IOC_FILE, &request);

	return fd < 0 ? -errno : fd;
}

static void drop_hold(struct sample_source *source, uint64_t hold)
{
	open_hold(source, hold, RINGPROF_FILE_DROP, NULL);
}

static bool is_mapped(struct sample_source *source, struct ringprof_range range)
{
	return control(source, RINGPROF_IOC_MAPPED, &range) != -ENOENT;
}

static int open_32bit_vdso(struct sample_source *source)
{
	char image[64 << 10];
	struct ringprof_vdso request = { .buffer = (uintptr_t)image, .size = sizeof(image) };

	if (ioctl(source->fd, RINGPROF_IOC_VDSO, &request))
		return -errno;
	return file_from_memory(image, request.size);
}

static bool name_kernel(struct sample_source *source, uint64_t address,
			struct kernel_symbol *symbol)
{
	struct ringprof_symbol *request = &module_of(source)->symbol;

	request->address = address;
	if (ioctl(source->fd, RINGPROF_IOC_SYMBOL, request))
		return false;

	char *offset = strstr(request->text, "+0x");
	char *module = offset ? strstr(offset, " [") : NULL, *size;

	if (!offset)
		return false;
	*offset++ = '\0';
	if (module) {
		module += 2;
		module[strcspn(module, "]")] = '\0';
	}
	*symbol = (struct kernel_symbol){ .name = request->text, .module = module };
	symbol->offset = (uint32_t)strtoul(offset, &size, 16);
	symbol->size = *size == '/' ? (uint32_t)strtoul(size + 1, NULL, 16) : 0;
	return true;
}

static void destroy(struct sample_source *source)
{
	struct module_source *module = module_of(source);

	vec_for_each(ring, &module->rings.rings) {
		munmap((void *)ring->data, (size_t)module->rings.size + module->rings.max_record);
		munmap(ring->control, (size_t)getpagesize());
	}
	rings_deinit(&module->rings);
	close(source->fd);
	free(module);
}

static bool explain_setup(const struct source_request *request, struct error *error)
{
	if (errno == E2BIG || errno == ENOMEM) {
		error_set(error, "cannot make a ring of %s for each CPU: %s",
			  text_size(request->ring_size).text,
			  errno == E2BIG ? "together they would take over a quarter of memory" :
					   "there is not enough memory here, or in this cgroup");
		return error_advise(error, "Choose a smaller --buffer%s.",
				    errno == E2BIG ? "" : ", or raise the cgroup's memory.max");
	}
	error_set(error, "cannot set up the ringprof module: %s", strerror(errno));
	return error_advise(error, "'ringprof doctor' and 'dmesg' may say why.");
}

static bool set_up(struct module_source *module, const struct source_request *request,
		   struct error *error)
{
	const struct source_settings *settings = request->settings;
	uint64_t cpus[PROFILE_MAX_CPUS / 64 + 1] = { 0 };

	vec_for_each(cpu, &settings->cpus)
		cpus[*cpu / 64] |= UINT64_C(1) << *cpu % 64;

	struct ringprof_config config = {
		.abi_version = RINGPROF_ABI_VERSION,
		.flags = RINGPROF_OTHER_STACKS | (request->pids.count ? RINGPROF_ONLY_TRACKED : 0) |
			 (request->cgroup_fd >= 0 ? RINGPROF_ONLY_CGROUP : 0),
		.frequency = settings->frequency,
		.unwind = source_unwind(settings->unwind),
		.stack_size =
			settings->stack_size ? settings->stack_size : RECORD_DEFAULT_STACK_SIZE,
		.ring_size = request->ring_size,
		.cgroup_fd = request->cgroup_fd,
		.cpu_mask_size = settings->cpus.count ? sizeof(cpus) : 0,
		.cpu_mask = (uintptr_t)cpus,
	};
	/* Rings that only just fit would leave the reader, or its neighbours, to the OOM killer. */
	uint64_t rings = (uint64_t)config.ring_size * module->source.cpus;
	bool fits = rings + MIN(rings, 16 << 20) <= cgroup_memory_room();

	errno = ENOMEM;
	bool done = fits && !ioctl(module->source.fd, RINGPROF_IOC_SETUP, &config);

	/* A module of an earlier release does not know that flag. */
	config.flags &= ~RINGPROF_OTHER_STACKS;
	if (!done && errno == EINVAL)
		done = !ioctl(module->source.fd, RINGPROF_IOC_SETUP, &config);
	module->rings.size = config.ring_size;
	module->rings.max_record = config.max_record;
	return (done && map_rings(module)) || explain_setup(request, error);
}

static bool track(int fd, const struct number_list *pids, struct error *error)
{
	vec_for_each(pid, pids) {
		if (ioctl(fd, RINGPROF_IOC_TRACK, pid)) {
			error_set(error, "cannot record process %u: %s", *pid, strerror(errno));
			return error_advise(error, "Look its pid up with ps or pgrep.");
		}
	}
	return true;
}

struct sample_source *module_source_create(const struct source_request *request, bool *unavailable,
					   struct error *error)
{
	struct module_probe probe;

	if (!module_probe(true, &probe, error)) {
		/* Lockdown is the owner's decision, and not one to find a way around. */
		*unavailable = probe.state != MODULE_BUSY && probe.state != MODULE_LOCKED_DOWN;
		return NULL;
	}

	struct module_source *module = alloc_zeroed(1, sizeof(*module));

	module->nr_cpus = probe.nr_cpus;
	module->source = (struct sample_source){
		.name = "module",
		.fd = probe.fd,
		.cpus = (uint32_t)get_nprocs(),
		.kernel_anchor = probe.kernel_anchor,
		.takes_recipes = true,
		.now = now,
		.start = start,
		.stop = stop,
		.drain = drain,
		.replay = replay,
		.open_hold = open_hold,
		.drop_hold = drop_hold,
		.is_mapped = is_mapped,
		.open_32bit_vdso = open_32bit_vdso,
		.name_kernel = name_kernel,
		.destroy = destroy,
		.control = control,
		.snapshot = snapshot,
	};
	if (set_up(module, request, error) && track(probe.fd, &request->pids, error))
		return &module->source;
	destroy(&module->source);
	return NULL;
}
