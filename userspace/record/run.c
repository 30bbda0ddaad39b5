// SPDX-License-Identifier: GPL-2.0-only
#include "record/run.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/compat.h"
#include "base/file.h"
#include "binary/elf_file.h"
#include "events/dispatch.h"
#include "privsep/drop.h"
#include "record/command.h"
#include "record/ctl_requests.h"
#include "sdk/heap.h"

enum {
	POLL_MS = 100,
	/* On a machine that is already too busy, the rings must still be emptied in time. */
	DRAINING_NICENESS = -15,
	HEAP_STEP = 16 << 20,
	COMMAND_EXIT_TIMEOUT_MS = 5000,
};

struct run {
	const struct record_options *options;
	struct collector_settings collect;
	char heap_library[PATH_MAX];
	const struct record_observer *observer;
	int signals;
	int interruptions, last_signal;
	bool timed_out;

	struct storage storage;
	struct ctl_socket ctl;
	bool has_request; /* from `ctl` */
	struct child command;
	struct child broker;
	struct sample_source *source;
	struct collector *collector;
};

/*
 * Returns a descriptor for the signals that steer a recording. SIGPIPE and SIGXFSZ are only
 * blocked, so that a closed pipe or a size limit is an error from write(), like a full disk.
 */
static int catch_signals(void)
{
	sigset_t caught;

	sigemptyset(&caught);
	sigaddset(&caught, SIGINT);
	sigaddset(&caught, SIGTERM);
	sigaddset(&caught, SIGCHLD);
	sigaddset(&caught, SIGUSR2);
	if (signal(SIGHUP, SIG_IGN) != SIG_IGN) { /* as it is under nohup */
		signal(SIGHUP, SIG_DFL);
		sigaddset(&caught, SIGHUP);
	}

	int fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);

	sigaddset(&caught, SIGPIPE);
	sigaddset(&caught, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &caught, NULL);
	return fd;
}

/* Sleeps until a signal comes or the time is over; given `status`, also until there is work. */
static void wait_for(struct run *run, const struct collector_status *status, int wait_ms)
{
	struct pollfd events[] = { { run->signals, POLLIN, 0 },
				   { status ? run->source->fd : -1, POLLIN, 0 },
				   { status ? run->ctl.fd : -1, POLLIN, 0 },
				   { status ? status->clock_fd : -1, POLLIN, 0 } };
	struct signalfd_siginfo received;

	poll(events, ARRAY_SIZE(events), wait_ms);
	run->has_request = events[2].revents;
	while (events[0].revents &&
	       read(run->signals, &received, sizeof(received)) == sizeof(received)) {
		if (received.ssi_signo == SIGCHLD) {
			child_wait(&run->command, WNOHANG);
			continue;
		}
		if (received.ssi_signo == SIGUSR2) {
			if (!storage_request(&run->storage, "SIGUSR2"))
				run->observer->warn(
					run->observer->context,
					"SIGUSR2 does nothing without --last or --rotate");
			continue;
		}
		run->interruptions++;
		run->last_signal = (int)received.ssi_signo;
		/* A signal from the terminal has reached the command too. */
		if (run->command.pid && received.ssi_code != SI_KERNEL)
			broker_signal_command(&run->broker, run->last_signal);
	}
}

static void raise_file_limit(void)
{
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static void tell_of_file(void *context, const char *path, const char *cause,
			 const struct error *error)
{
	struct run *run = context;
	const struct record_observer *observer = run->observer;

	vec_for_each(client, &run->ctl.awaiting_file)
		ctl_answer(*client, path, error);
	run->ctl.awaiting_file.count = 0;
	if (!path)
		error_print(error);
	else if (cause && observer->dumped)
		observer->dumped(observer->context, path, cause);
}

/* Handling an event would otherwise cause more. Only a process that is gone is refused. */
static void ignore_own_processes(struct run *run)
{
	struct sample_source *source = run->source;
	uint32_t own[] = { (uint32_t)getpid(), (uint32_t)run->broker.pid,
			   (uint32_t)run->storage.file_process.pid, run->options->ignored_pid };

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (own[i])
			source->control(source, RINGPROF_IOC_IGNORE, &own[i]);
}

static bool create_source(struct run *run, struct error *error)
{
	struct source_request request = { .settings = &run->options->source,
					  .broker = &run->broker,
					  .command_pid = (uint32_t)run->command.pid,
					  .wants_markers = run->collect.sdk.markers };

	events_request(&run->collect.events, &request);
	run->source = source_create(request, error);
	if (run->source && (request.module_option || request.has_bursts))
		ignore_own_processes(run);
	return run->source;
}

/* The command is forked early, so that it inherits nothing that is changed or opened later. */
static bool begin(struct run *run, struct error *error)
{
	const struct record_options *options = run->options;
	int niceness = getpriority(PRIO_PROCESS, 0);

	/* This holds until privilege_drop(), and for good in the helpers that are forked below. */
	elf_file_allow_parsing(false);

	/* Some options concern two parts. */
	run->collect = options->collect;
	run->collect.segment.command = options->command;
	run->collect.sdk.min_duration = options->collect.events.min_duration;
	run->collect.sdk.sudo_user = sudo_user();
	run->collect.events.max_wait = options->store.last;
	if (run->collect.events.heap_interval) {
		run->collect.events.heap_library = run->heap_library;
		if (!command_find_library(RINGPROF_HEAP_LIBRARY, "record the heap",
					  run->heap_library, error))
			return false;
	}

	if (!storage_init(&run->storage, &options->store, tell_of_file, run, error) ||
	    (options->command &&
	     !command_fork(&run->command, options, &run->collect.events, error)))
		return false;
	raise_file_limit();
	/* All but the ends of each step then come as huge pages where the kernel has them. */
	heap_grow_by(HEAP_STEP);
	if (niceness > DRAINING_NICENESS)
		setpriority(PRIO_PROCESS, 0, DRAINING_NICENESS);
	if (!broker_start(
		    &run->broker,
		    (struct broker_rights){ run->command.pid, !run->collect.segment.no_runtimes },
		    error) ||
	    !create_source(run, error))
		return false;
	run->collector =
		collector_create(&run->collect, run->source, &run->broker, run->storage.writer,
				 run->observer->warn, run->observer->context);
	if (!collector_start_events(run->collector, error) || !ctl_socket_init(&run->ctl, error) ||
	    !privilege_drop(error))
		return false;

	/* Only now is the first record read, and with it anything that a program has written. */
	return collector_start(run->collector, niceness, error) &&
	       (!options->command ||
		command_release(&run->command, options->command[0],
				collector_sdk_variable(run->collector), error)) &&
	       storage_commit(&run->storage, error);
}

/* Unlike kill(), this does not take a zombie for alive. */
static bool process_runs(uint32_t pid)
{
	struct pollfd exited = { .fd = process_fd_open((pid_t)pid), .events = POLLIN };
	bool runs = exited.fd >= 0 && !poll(&exited, 1, 0);

	close_if_open(exited.fd);
	return runs;
}

static bool targets_have_ended(const struct run *run, const struct collector_status *status)
{
	const struct record_options *options = run->options;

	if (options->command)
		return !run->command.pid;
	if (run->source->follows_processes && status->has_processes)
		return false;
	/* The collector does not know of a process whose mappings were locked when it asked. */
	vec_for_each(pid, &options->source.pids)
		if (process_runs(*pid))
			return false;
	return options->source.pids.count;
}

static int sleep_time_ms(const struct run *run, const struct collector_status *status)
{
	uint64_t duration = run->options->duration;
	uint64_t left = storage_time_left(&run->storage, status);
	uint64_t most = (uint64_t)status->timeout_ms;

	if (duration && duration - status->elapsed < left)
		left = duration - status->elapsed;
	return (int)(left < most * NS_PER_MS ? left / NS_PER_MS + 1 : most);
}

static bool record(struct run *run, struct error *error)
{
	uint64_t duration = run->options->duration;

	for (;;) {
		if (!collector_poll(run->collector, error))
			return false;

		struct collector_status status = collector_status(run->collector);

		if (run->observer->progress)
			run->observer->progress(run->observer->context, &status, false);
		run->timed_out = duration && status.elapsed >= duration;
		if (run->timed_out)
			return true;
		if (!storage_advance(&run->storage, run->collector, error))
			return false;
		status = collector_status(run->collector);
		wait_for(run, &status, sleep_time_ms(run, &status));
		if (run->interruptions || targets_have_ended(run, &status))
			return true;
		if (run->has_request)
			ctl_requests_serve(&run->ctl, run->options, run->collector, &run->storage);
	}
}

/* Waits for the last names, unless the user interrupts again, and completes the file. */
static bool finish(struct run *run, struct error *error)
{
	int interruptions = run->interruptions;

	while (!collector_settle(run->collector, POLL_MS) && run->interruptions == interruptions &&
	       !storage_stops_waiting(&run->storage)) {
		struct collector_status status = collector_status(run->collector);

		if (run->observer->progress)
			run->observer->progress(run->observer->context, &status, true);
		wait_for(run, NULL, 0);
	}
	if (!collector_finish(run->collector, error))
		return false;

	struct collector_status status = collector_status(run->collector);

	return storage_finish(&run->storage, &status, error);
}

/* After a failure the command runs on unrecorded: its work is not ours to throw away. */
static int wait_for_command(struct run *run)
{
	int interruptions = run->interruptions;
	bool told_to_end = interruptions || run->timed_out;

	for (int waited = 0; run->command.pid && run->interruptions == interruptions &&
			     (!told_to_end || waited < COMMAND_EXIT_TIMEOUT_MS);
	     waited += POLL_MS)
		wait_for(run, NULL, POLL_MS);
	if (run->timed_out)
		return 0;
	return run->command.pid ? 128 + run->last_signal : run->command.status;
}

static void release_parts(struct run *run)
{
	if (run->collector)
		collector_destroy(run->collector);
	if (run->source)
		run->source->destroy(run->source);
	ctl_socket_deinit(&run->ctl);
	child_close_socket(&run->command);
	storage_deinit(&run->storage);
}

bool record_run(const struct record_options *options, const struct record_observer *observer,
		struct record_result *result, struct error *error)
{
	struct run run = {
		.options = options,
		.observer = observer,
		.signals = catch_signals(),
		.command = NO_CHILD,
		.ctl = { .fd = -1, .listener = -1 },
		.broker = NO_CHILD,
	};
	bool began = begin(&run, error), done = began && record(&run, error);

	if (done) {
		collector_stop(run.collector);
		run.timed_out &= !child_wait(&run.command, WNOHANG);
		if (run.timed_out)
			broker_signal_command(&run.broker, SIGTERM);
		done = finish(&run, error);
		result->status = collector_status(run.collector);
		result->files = run.storage.files;
		memcpy(result->last_path, run.storage.last_path, sizeof(result->last_path));
	}
	release_parts(&run);
	if (began && !done && run.command.pid)
		warning_print("recording has stopped; waiting for %s to end", options->command[0]);
	if (began)
		result->command_status = wait_for_command(&run);
	broker_stop(&run.broker);
	close(run.signals);
	return done;
}
