// SPDX-License-Identifier: GPL-2.0-only
/* Turns the user's targets into a request, and picks the source that serves it. */
#include "source/source.h"

#include <errno.h>
#include <signal.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "base/file.h"
#include "privsep/cgroups.h"

_Static_assert(RECORD_MAX_FREQUENCY == RINGPROF_MAX_FREQUENCY &&
		       RECORD_MIN_STACK_SIZE == RINGPROF_MIN_STACK_SIZE &&
		       RECORD_MAX_STACK_SIZE == RINGPROF_MAX_STACK_SIZE &&
		       RECORD_MIN_BUFFER == RINGPROF_MIN_RING_SIZE &&
		       RECORD_MAX_BUFFER == RINGPROF_MAX_RING_SIZE,
	       "the command line has the module's limits");

static uint32_t smallest_ring_size(void)
{
	return MAX(RECORD_MIN_BUFFER, 2 * (uint32_t)getpagesize());
}

uint32_t source_default_ring_size(uint64_t cpus, uint64_t memory, bool for_events)
{
	uint64_t budget = MIN(MAX(memory / 100, 256 << 20), memory / 8);
	uint32_t size = for_events ? 32 << 20 : 4 << 20;

	while (size > smallest_ring_size() && size * cpus > budget)
		size /= 2;
	return size;
}

static uint32_t choose_ring_size(const struct source_settings *settings, bool has_bursts)
{
	uint64_t memory = (uint64_t)get_phys_pages() * (uint64_t)getpagesize();
	uint32_t size = smallest_ring_size();

	if (!settings->buffer_size)
		return source_default_ring_size((uint64_t)get_nprocs_conf(),
						MIN(memory, cgroup_memory_room()), has_bursts);
	while (size < settings->buffer_size)
		size *= 2;
	return size;
}

static bool check_targets(const struct source_settings *settings, struct error *error)
{
	vec_for_each(pid, &settings->pids) {
		if (kill((pid_t)*pid, 0) && errno == ESRCH) {
			error_set(error, "cannot record process %u: there is no such process",
				  *pid);
			return error_advise(error, "Look its pid up with ps or pgrep.");
		}
	}
	vec_for_each(cpu, &settings->cpus) {
		if (*cpu >= (uint32_t)get_nprocs_conf()) {
			error_set(error, "cannot record CPU %u: there is no such CPU", *cpu);
			return error_advise(error, "This machine has CPUs 0 to %d.",
					    get_nprocs_conf() - 1);
		}
	}
	return true;
}

static struct sample_source *choose_source(const struct source_request *request,
					   struct error *error)
{
	enum source_choice choice = request->settings->choice;
	const char *needs_module = request->module_option;
	bool unavailable = false;

	if (choice == SOURCE_PERF && needs_module) {
		error_set(error, "cannot record with --source perf: %s needs the module",
			  needs_module);
		error_advise(error, "Leave --source out; 'ringprof doctor' checks the module.");
		return NULL;
	}
	if (choice == SOURCE_PERF)
		return perf_source_create(request, error);

	struct sample_source *source = module_source_create(request, &unavailable, error);

	if (source || !unavailable || choice == SOURCE_MODULE)
		return source;

	struct error module = *error, perf;

	if (needs_module) {
		error_set(error, "%s needs the module: %s", needs_module, module.message);
		error_advise(error, "%s", module.remedy);
		return NULL;
	}
	source = perf_source_create(request, &perf);
	if (source) {
		if (!request->settings->is_quiet)
			warning_print("using perf events; 'ringprof doctor' says why");
		return source;
	}
	error_set(error, "%s; and %s", module.message, perf.message);
	error_advise(error, "%s For the module: %s", perf.remedy, module.remedy);
	return NULL;
}

struct sample_source *source_create(struct source_request request, struct error *error)
{
	const struct source_settings *settings = request.settings;

	if (!check_targets(settings, error))
		return NULL;
	request.ring_size = choose_ring_size(settings, request.has_bursts);
	request.cgroup_fd = settings->cgroup ? cgroup_open(settings->cgroup, error) : -1;
	if (settings->cgroup && request.cgroup_fd < 0)
		return NULL;
	if (!settings->whole_system) {
		vec_append(&request.pids, settings->pids.items, settings->pids.count);
		/* With only a cgroup as the target, the command just says for how long. */
		if (request.command_pid && (request.pids.count || !settings->cgroup))
			vec_push(&request.pids, request.command_pid);
	}

	struct sample_source *source = choose_source(&request, error);

	if (source) {
		source->settings = settings;
		source->command_pid = request.command_pid;
		source->follows_processes = request.pids.count;
	}
	close_if_open(request.cgroup_fd);
	vec_free(&request.pids);
	return source;
}
