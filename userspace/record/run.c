// SPDX-License-Identifier: GPL-2.0-only
#include "record/run.h"

#include <errno.h>
#include <poll.h>
#include <sys/pidfd.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "privsep/drop.h"
#include "record/command.h"
#include "record/ctl_requests.h"

enum {
	POLL_MS = 100,
	/* On a machine that is already too busy, the rings must still be emptied in time. */
	DRAINING_NICENESS = -15,
	COMMAND_EXIT_PATIENCE_MS = 5000,
};

struct recording {
	const struct record_options *options;
	const struct recording_observer *observer;
	int signals;
	int interruptions, last_signal;
	bool timed_out;

	struct storage storage;
	struct steering steering;
	bool is_asked; /* the steering has work */
	struct child child;
	struct helper helper;
	struct sample_source *source;
	struct recorder *recorder;
};

/* A closed pipe or a size limit is then an error from write(), like a full disk. */
static int catch_signals(sigset_t *before)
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
	signal(SIGCHLD, SIG_DFL);

	int fd = signalfd(-1, &caught, SFD_NONBLOCK | SFD_CLOEXEC);

	sigaddset(&caught, SIGPIPE);
	sigaddset(&caught, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &caught, before);
	return fd;
}

/* Sleeps until a signal comes or the time is over; given `fd`, also until that or ctl has work. */
static void wait_for(struct recording *recording, int fd, int wait_ms)
{
	struct pollfd events[] = { { recording->signals, POLLIN, 0 },
				   { fd, POLLIN, 0 },
				   { fd < 0 ? -1 : recording->steering.control.fd, POLLIN, 0 } };
	struct signalfd_siginfo received;

	poll(events, ARRAY_SIZE(events), wait_ms);
	recording->is_asked = events[2].revents;
	while (events[0].revents &&
	       read(recording->signals, &received, sizeof(received)) == sizeof(received)) {
		if (received.ssi_signo == SIGCHLD) {
			child_has_ended(&recording->child);
			continue;
		}
		if (received.ssi_signo == SIGUSR2) {
			if (!storage_request(&recording->storage, "SIGUSR2"))
				recording->observer->warn(
					recording->observer->context,
					"SIGUSR2 does nothing without --last or --rotate");
			continue;
		}
		recording->interruptions++;
		recording->last_signal = (int)received.ssi_signo;
		/* What comes from the terminal has reached the command too. */
		if (recording->child.pid && received.ssi_code != SI_KERNEL)
			helper_signal_command(&recording->helper, recording->last_signal);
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
	struct recording *recording = context;
	const struct recording_observer *observer = recording->observer;

	steering_tell_of_file(&recording->steering, path, error);
	if (!path)
		error_print(error);
	else if (cause && observer->dumped)
		observer->dumped(observer->context, path, cause);
}

/* Each event would otherwise cause more. A process that has already gone needs no ignoring. */
static void ignore_own_processes(struct recording *recording)
{
	struct sample_source *source = recording->source;
	uint32_t own[] = { (uint32_t)getpid(), (uint32_t)recording->helper.pid,
			   (uint32_t)recording->storage.keeper.pid,
			   recording->options->ignored_pid };

	for (size_t i = 0; i < ARRAY_SIZE(own); i++)
		if (own[i] && options_first_event(recording->options))
			source->control(source, RINGPROF_IOC_IGNORE, &own[i]);
}

/* The command is forked first, so that it inherits nothing that is changed or opened later. */
static bool begin(struct recording *recording, const sigset_t *mask, struct error *error)
{
	const struct record_options *options = recording->options;
	int niceness = getpriority(PRIO_PROCESS, 0);

	if (!storage_init(&recording->storage, options, mask,
			  (struct storage_observer){ tell_of_file, recording }, error) ||
	    !child_prepare(&recording->child, options, mask, error))
		return false;
	raise_file_limit();
	if (niceness > DRAINING_NICENESS)
		setpriority(PRIO_PROCESS, 0, DRAINING_NICENESS);
	if (!helper_start(&recording->helper, recording->child.pid, error))
		return false;
	recording->source =
		source_create(options, (uint32_t)recording->child.pid, &recording->helper, error);
	if (!recording->source)
		return false;
	ignore_own_processes(recording);
	recording->recorder = recorder_create(options, recording->source, &recording->helper,
					      recording->storage.writer, recording->observer->warn,
					      recording->observer->context);
	child_brief(&recording->child, recorder_sdk_setting(recording->recorder));

	return recorder_start(recording->recorder, error) &&
	       control_init(&recording->steering.control, error) &&
	       child_release(&recording->child, error) &&
	       storage_commit(&recording->storage, error) && privilege_drop(error) &&
	       recorder_start_naming(recording->recorder, niceness, error);
}

/* Unlike kill(), this does not take a zombie for alive. */
static bool process_runs(uint32_t pid)
{
	struct pollfd exited = { .fd = pidfd_open((pid_t)pid, 0), .events = POLLIN };
	bool runs = exited.fd >= 0 && !poll(&exited, 1, 0);

	if (exited.fd >= 0)
		close(exited.fd);
	return runs;
}

static bool targets_have_ended(const struct recording *recording,
			       const struct recorder_status *status)
{
	const struct record_options *options = recording->options;

	if (options->command)
		return !recording->child.pid;
	if (options_follow_processes(options) && (status->live_processes || status->is_replaying))
		return false;
	/* The recorder does not know of a process whose mappings were locked when it asked. */
	vec_for_each(pid, &options->pids)
		if (process_runs(*pid))
			return false;
	return options->pids.count;
}

/* Milliseconds. */
static int time_to_sleep(const struct recording *recording, const struct recorder_status *status)
{
	uint64_t duration = recording->options->duration;
	uint64_t left = storage_time_left(&recording->storage, status);
	uint64_t most = (uint64_t)status->patience_ms;

	if (duration && duration - status->elapsed < left)
		left = duration - status->elapsed;
	return (int)(left < most * NS_PER_MS ? left / NS_PER_MS + 1 : most);
}

static bool record(struct recording *recording, struct error *error)
{
	uint64_t duration = recording->options->duration;

	for (;;) {
		if (!recorder_poll(recording->recorder, error))
			return false;

		struct recorder_status status = recorder_status(recording->recorder);

		recording->observer->progress(recording->observer->context, &status, false);
		recording->timed_out = duration && status.elapsed >= duration;
		if (recording->timed_out)
			return true;
		if (!storage_advance(&recording->storage, recording->recorder, error))
			return false;
		status = recorder_status(recording->recorder);
		wait_for(recording, recording->source->fd, time_to_sleep(recording, &status));
		if (recording->interruptions || targets_have_ended(recording, &status))
			return true;
		if (recording->is_asked)
			steering_serve(&recording->steering, recording->recorder,
				       &recording->storage);
	}
}

/* Another interruption means that the user will not wait for names. */
static bool finish(struct recording *recording, struct error *error)
{
	int interruptions = recording->interruptions;

	while (!recorder_settle(recording->recorder, POLL_MS) &&
	       recording->interruptions == interruptions) {
		struct recorder_status status = recorder_status(recording->recorder);

		recording->observer->progress(recording->observer->context, &status, true);
		wait_for(recording, -1, 0);
	}
	if (!recorder_finish(recording->recorder, error))
		return false;

	struct recorder_status status = recorder_status(recording->recorder);

	return storage_finish(&recording->storage, &status, error);
}

/* After a failure the command runs on unrecorded: its work is not ours to throw away. */
static int wait_for_command(struct recording *recording)
{
	int interruptions = recording->interruptions;
	bool told_to_end = interruptions || recording->timed_out;

	for (int waited = 0; recording->child.pid && recording->interruptions == interruptions &&
			     (!told_to_end || waited < COMMAND_EXIT_PATIENCE_MS);
	     waited += POLL_MS)
		wait_for(recording, -1, POLL_MS);
	if (recording->timed_out)
		return 0;
	return recording->child.pid ? 128 + recording->last_signal : recording->child.status;
}

static void end_capture(struct recording *recording)
{
	if (recording->recorder)
		recorder_destroy(recording->recorder);
	if (recording->source)
		recording->source->destroy(recording->source);
	steering_deinit(&recording->steering);
	child_deinit(&recording->child);
	storage_deinit(&recording->storage);
}

bool recording_run(const struct record_options *options, const struct recording_observer *observer,
		   struct recording_result *result, struct error *error)
{
	sigset_t mask;
	struct recording recording = {
		.options = options,
		.observer = observer,
		.signals = catch_signals(&mask),
		.child.socket = -1,
		.steering.control = { .fd = -1, .listener = -1 },
		.helper = { .socket = -1 },
	};
	bool began = begin(&recording, &mask, error), done = began && record(&recording, error);

	if (done) {
		recorder_stop(recording.recorder);
		recording.timed_out &= !child_has_ended(&recording.child);
		if (recording.timed_out)
			helper_signal_command(&recording.helper, SIGTERM);
		done = finish(&recording, error);
		result->status = recorder_status(recording.recorder);
		result->files = recording.storage.files;
		memcpy(result->last_path, recording.storage.last_path, sizeof(result->last_path));
	}
	end_capture(&recording);
	if (began && !done && recording.child.pid)
		warning_print("recording has stopped; waiting for %s to end", recording.child.name);
	if (began)
		result->command_status = wait_for_command(&recording);
	helper_stop(&recording.helper);
	close(recording.signals);
	return done;
}
