// SPDX-License-Identifier: GPL-2.0-only
#include "source/perf_events.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "arch/x86_64/perf_registers.h"
#include "base/clock.h"
#include "base/text.h"
#include "privsep/procfs.h"

enum {
	LARGEST_DEFAULT_RING = 64 << 20,
	LARGEST_DEFAULT_TOTAL = 1 << 30,
	LARGEST_WATERMARK = 4 << 20,
	SMALLEST_RING = 128 << 10,
	LARGEST_TASK_RING = 1 << 20,
	/* About one program's start: its files and command line must be taken while it lives. */
	TASK_WATERMARK = 512,
	SAMPLE_WITHOUT_STACK = 512,
	FEWEST_SAMPLES_IN_RING = 16,
	MAX_ATTACH_ROUNDS = 8,
};

static int open_event(struct perf_event_attr *attr, int target, int cpu, unsigned long flags)
{
	return (int)syscall(SYS_perf_event_open, attr, target, cpu, -1,
			    flags | PERF_FLAG_FD_CLOEXEC);
}

/* An event that counts nothing, which any user may open. */
static struct perf_event_attr plain_event(void)
{
	return (struct perf_event_attr){
		.size = sizeof(struct perf_event_attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID,
		.sample_id_all = 1,
		.exclude_kernel = 1,
		.exclude_hv = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC,
	};
}

static struct perf_event_attr tracking_event(const struct perf_events *events)
{
	struct perf_event_attr attr = plain_event();

	attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = 1;
	/* The SDK maps its memfd executable for a moment only if it knows of this recorder. */
	attr.mmap_data = events->wants_data_maps;
	attr.ksymbol = events->has_kernel;
	return attr;
}

/* perf_sample.c reads the fields that this asks for. */
static struct perf_event_attr sampling_event(const struct perf_events *events)
{
	struct perf_event_attr attr = plain_event();

	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = events->period;
	attr.read_format = PERF_FORMAT_LOST;
	attr.disabled = 1;
	attr.exclude_kernel = attr.exclude_callchain_kernel = !events->has_kernel;
	attr.exclude_callchain_user = 1;
	attr.sample_type |= PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER |
			    (events->stack_size ? PERF_SAMPLE_STACK_USER : 0) |
			    (events->has_cgroups ? PERF_SAMPLE_CGROUP : 0);
	attr.sample_regs_user = PERF_USER_REGISTERS;
	attr.sample_stack_user = events->stack_size;
	return attr;
}

static bool is_allowed(struct perf_event_attr attr)
{
	int fd = open_event(&attr, 0, -1, 0);

	return fd >= 0 && !close(fd);
}

static bool explain(const char *what, struct error *error)
{
	int cause = errno;

	error_set(error, "cannot record %s with perf events: %s", what, strerror(cause));
	if (cause == EMFILE || cause == ENFILE)
		return error_advise(error, "Each thread takes two descriptors a CPU: raise "
					   "'ulimit -Hn', or record with -a.");
	if (cause != EACCES && cause != EPERM)
		return error_advise(error, "They need Linux 6.0 or later with CONFIG_PERF_EVENTS, "
					   "and no sandbox that forbids perf_event_open.");
	return error_advise(error, "Run ringprof with sudo, or lower kernel.perf_event_paranoid "
				   "with sysctl: to 2 for your own programs, to 0 for the whole "
				   "system. A container needs CAP_PERFMON.");
}

static bool learn_what_is_allowed(struct perf_events *events, struct error *error)
{
	struct perf_event_attr attr = plain_event();

	attr.read_format = PERF_FORMAT_LOST;
	if (!is_allowed(attr))
		return explain("anything", error);
	attr.sample_type |= PERF_SAMPLE_CGROUP;
	events->has_cgroups = is_allowed(attr);
	attr = plain_event();
	attr.exclude_kernel = 0;
	events->has_kernel = is_allowed(attr);
	return true;
}

/*
 * A ring belongs to an event on this process that never runs. One on a target would keep poll()
 * awake from the moment that the target exits.
 */
static bool add_ring(struct perf_events *events, unsigned int cpu, bool has_samples, uint32_t size)
{
	struct perf_event_attr attr = plain_event();
	size_t page = (size_t)getpagesize();

	attr.disabled = attr.watermark = 1;
	attr.wakeup_watermark = has_samples ? MIN(size / 4, LARGEST_WATERMARK) : TASK_WATERMARK;

	int fd = open_event(&attr, 0, (int)cpu, 0);

	if (fd < 0)
		return false;
	uint8_t *memory = mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (memory == MAP_FAILED) {
		close(fd);
		return false;
	}
	vec_push(&events->rings, (struct perf_ring){ .fd = fd,
						     .cpu = cpu,
						     .has_samples = has_samples,
						     .control = (void *)memory,
						     .data = memory + page,
						     .size = size });
	return !epoll_ctl(events->epoll, EPOLL_CTL_ADD, fd,
			  &(struct epoll_event){ .events = EPOLLIN });
}

static void remove_rings(struct perf_events *events)
{
	vec_for_each(ring, &events->rings) {
		munmap(ring->control, (size_t)getpagesize() + ring->size);
		close(ring->fd);
	}
	events->rings.count = 0;
}

static bool add_rings(struct perf_events *events, const struct source_settings *settings,
		      const struct number_list *cpus, uint32_t size)
{
	vec_for_each(cpu, cpus) {
		if (!add_ring(events, *cpu, false, MIN(size / 8, LARGEST_TASK_RING)))
			return false;
		if (settings->frequency && settings_cover_cpu(settings, *cpu) &&
		    !add_ring(events, *cpu, true, size))
			return false;
	}
	return true;
}

/*
 * A sample takes room for the whole stack size, however little is copied. On a busy system the
 * reader falls behind at first, as every file is new to it; one command is easier, and should not
 * wait for large rings to be cleared.
 */
static uint32_t default_ring_size(const struct perf_events *events,
				  const struct source_settings *settings, size_t cpus)
{
	uint64_t per_second =
		(uint64_t)settings->frequency * (events->stack_size + SAMPLE_WITHOUT_STACK);
	uint64_t wanted = events->follows_command ? per_second / 5 : per_second;
	uint64_t budget = (uint64_t)get_phys_pages() * (uint64_t)getpagesize() / 32;
	uint64_t most = MIN(budget, LARGEST_DEFAULT_TOTAL) / cpus;
	uint32_t size = 2 << 20;

	while (size < wanted && size < LARGEST_DEFAULT_RING && size * UINT64_C(2) <= most)
		size *= 2;
	return size;
}

/* Without CAP_IPC_LOCK, rings must fit in perf_event_mlock_kb and RLIMIT_MEMLOCK together. */
static bool make_rings(struct perf_events *events, const struct source_request *request,
		       const struct number_list *cpus, struct error *error)
{
	const struct source_settings *settings = request->settings;
	uint32_t size = settings->buffer_size ? request->ring_size :
						default_ring_size(events, settings, cpus->count);

	while (!add_rings(events, settings, cpus, size)) {
		if (errno != EPERM && errno != ENOMEM)
			return explain("anything", error);
		if (settings->buffer_size || size <= SMALLEST_RING) {
			error_set(error, "cannot make a perf ring of %s for each CPU: %s",
				  text_size(size).text,
				  errno == EPERM ? "this user may not lock that much memory" :
						   "there is not enough memory");
			return error_advise(error, "Choose a smaller --buffer, run ringprof with "
						   "sudo, or raise kernel.perf_event_mlock_kb.");
		}
		remove_rings(events);
		size /= 2;
	}

	/* In a small ring, shorter stacks lose less than missing samples would. */
	uint32_t most = size / (settings->stack_size ? 4 : FEWEST_SAMPLES_IN_RING);

	events->stack_size = MIN(events->stack_size, most);
	return true;
}

/* Opens an event for each ring. `thread` is -1 for all. Sets errno on failure. */
static bool attach(struct perf_events *events, int thread, int cgroup_fd)
{
	vec_for_each(ring, &events->rings) {
		struct perf_event_attr attr =
			ring->has_samples ? sampling_event(events) : tracking_event(events);
		bool by_cgroup = ring->has_samples && cgroup_fd >= 0;
		uint64_t id;

		attr.inherit = thread > 0;

		int fd = open_event(&attr, by_cgroup ? cgroup_fd : thread, (int)ring->cpu,
				    by_cgroup ? PERF_FLAG_PID_CGROUP : 0);

		if (fd < 0)
			return false;
		if (ring->has_samples)
			vec_push(&events->samplers, fd);
		else
			vec_push(&events->trackers, fd);
		if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
		    ioctl(fd, PERF_EVENT_IOC_ID, &id))
			return false;
		map_put(&events->attached_to, id, (uint32_t)thread);
	}
	return true;
}

/* Attaches to those threads of the process and its descendants that are not in `seen`. */
static bool attach_tree(struct perf_events *events, uint32_t root, struct map *seen,
			struct error *error)
{
	struct number_list pids = { 0 }, threads = { 0 };
	bool done = true;

	vec_push(&pids, root);
	for (size_t i = 0; done && i < pids.count; i++) {
		uint32_t pid = pids.items[i];

		/* The leader comes first, also if the user has named another thread. */
		proc_list(pid, &threads);
		pid = threads.count ? threads.items[0] : pid;
		for (size_t j = 0; done && j < threads.count; j++) {
			uint32_t tid = threads.items[j];

			/* A descendant may be another user's, and a thread may have ended. */
			if (!map_get(seen, tid)) {
				map_put(seen, tid, pid);
				if (attach(events, (int)tid, -1))
					vec_push(&events->processes, pid);
				else
					done = errno == ESRCH || (errno == EACCES && i > 0);
			}
			if (done)
				proc_append_children(pid, tid, &pids);
		}
		if (!done)
			explain(text_format("process %u", pid).text, error);
	}
	vec_free(&pids);
	vec_free(&threads);
	return done;
}

/* A thread that starts meanwhile may or may not inherit events, so look until none is new. */
static bool attach_trees(struct perf_events *events, const struct number_list *roots,
			 struct error *error)
{
	struct map seen = { 0 };
	bool done = true;

	for (int round = 0; done && round < MAX_ATTACH_ROUNDS; round++) {
		size_t before = seen.count;

		vec_for_each(root, roots)
			done = done && attach_tree(events, *root, &seen, error);
		if (seen.count == before)
			break;
	}
	events->may_repeat = seen.count > 1;
	map_deinit(&seen);
	return done;
}

bool perf_events_open(struct perf_events *events, const struct source_request *request,
		      struct error *error)
{
	const struct source_settings *settings = request->settings;
	uint32_t stack_size = settings->stack_size ? settings->stack_size : PERF_MAX_RECORD;
	struct number_list cpus = { 0 };

	stack_size = MIN(stack_size, PERF_MAX_RECORD - 1);
	*events = (struct perf_events){
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.period = NS_PER_S / (settings->frequency ? settings->frequency : 1),
		.stack_size = settings->unwind == UNWIND_NONE ? 0 : stack_size & ~7U,
		.follows_command = request->command_pid && request->pids.count,
	};
	events->wants_data_maps = request->wants_markers && !events->follows_command;
	proc_list_online_cpus(&cpus);

	bool done =
		learn_what_is_allowed(events, error) && make_rings(events, request, &cpus, error);

	vec_free(&cpus);
	if (!done)
		return false;
	if (request->pids.count)
		return attach_trees(events, &request->pids, error);
	return attach(events, -1, request->cgroup_fd) ||
	       explain(settings->cgroup ? "a cgroup" : "the whole system", error);
}

void perf_events_close(struct perf_events *events)
{
	vec_for_each(fd, &events->samplers)
		close(*fd);
	vec_for_each(fd, &events->trackers)
		close(*fd);
	remove_rings(events);
	close(events->epoll);
	vec_free(&events->samplers);
	vec_free(&events->trackers);
	vec_free(&events->rings);
	vec_free(&events->processes);
	map_deinit(&events->attached_to);
}

void perf_events_enable(struct perf_events *events, bool enable)
{
	vec_for_each(fd, &events->samplers)
		ioctl(*fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t perf_events_lost(const struct perf_events *events)
{
	struct {
		uint64_t time, lost;
	} counts;
	uint64_t lost = 0;

	vec_for_each(fd, &events->samplers)
		if (read(*fd, &counts, sizeof(counts)) == sizeof(counts))
			lost += counts.lost;
	return lost;
}
