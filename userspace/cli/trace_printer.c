// SPDX-License-Identifier: GPL-2.0-only
#include "cli/trace_printer.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio_ext.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/file.h"
#include "privsep/drop.h"
#include "profile/reader.h"
#include "profile/summary.h"
#include "report/trace.h"
#include "store/single_file.h"

enum { PIPE_SIZE = 1 << 20, OUTPUT_BUFFER = 64 << 10 };

struct printing {
	const struct trace_printer *printer;
	int in; /* the pipe from the recorder */
	FILE *out;
	uint64_t start;
	struct trace_summary summary;
};

static const char *output_name(const struct trace_printer *printer)
{
	return !printer->output		     ? "standard error" :
	       !strcmp(printer->output, "-") ? "standard output" :
					       printer->output;
}

static void flush(struct printing *printing)
{
	struct error error;

	if (!fflush(printing->out) && !ferror(printing->out))
		return;
	/* Leaving at once closes the recorder's pipe, and so stops it. */
	if (errno == EPIPE)
		_exit(PRINTER_CUT_OFF);
	error_cannot_write(&error, output_name(printing->printer));
	error_print(&error);
	_exit(PRINTER_FAILED);
}

static void print_losses(struct printing *printing, struct profile *profile)
{
	for (size_t i = TALLY_LOST_RING_FULL; i < TALLY_LOSSES_END; i++) {
		if (profile->tallies[i])
			fprintf(printing->out, "LOST %s (%s)\n",
				text_count(profile->tallies[i]).text, tally_explanations[i].key);
		profile->tallies[i] = 0;
	}
}

static void print_event(struct printing *printing, const struct profile *profile,
			const struct event *event)
{
	trace_print_event(profile, event, printing->start, printing->out);
	if (printing->printer->stacks)
		trace_print_stacks(profile, event, printing->out);
	/* Only whole lines are written, so that the command's own output cannot split one. */
	if (__fpending(printing->out) > PIPE_BUF / 2)
		flush(printing);
}

static void take_events(void *context, struct profile *profile)
{
	struct printing *printing = context;

	if (!printing->start && profile->intervals.count)
		printing->start = profile_start(profile);
	vec_for_each(event, &profile->events) {
		if (printing->printer->summary)
			trace_summary_add(&printing->summary, profile, event);
		else
			print_event(printing, profile, event);
	}
	profile->events.count = 0;
	if (!printing->printer->summary)
		print_losses(printing, profile);
	flush(printing);
}

/* Returns an enum trace_printer_end. */
static int printer_main(int socket, void *context)
{
	static char buffer[OUTPUT_BUFFER];
	struct printing printing = *(struct printing *)context;
	struct profile profile;
	struct terminal terminal;
	struct error error;

	close(socket);
	close(printing.printer->fd);
	prctl(PR_SET_NAME, "ringprof-print");
	if (!privilege_drop(&error)) {
		error_print(&error);
		return PRINTER_FAILED;
	}
	setvbuf(printing.out, buffer, _IOFBF, sizeof(buffer));
	profile_init(&profile);
	/* A stream that cannot be read comes from a recorder that failed, and that says why. */
	if (profile_read_stream(&profile, fdopen(printing.in, "r"), "the recording",
				&(struct follower){ take_events, .context = &printing }, &error) &&
	    printing.printer->summary) {
		terminal_init(&terminal, printing.out);
		trace_summary_print(&printing.summary, &terminal);
		flush(&printing);
	}
	return PRINTER_FINISHED;
}

static int open_output(const char *path)
{
	if (!path || !strcmp(path, "-"))
		return dup_for_writing(path ? STDOUT_FILENO : STDERR_FILENO);

	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0)
		give_to_sudo_user(fd, path);
	else if (errno == EEXIST)
		fd = open(path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
	return fd;
}

/* The printer ignores signals and ends with its pipe, so it prints all that was recorded. */
static bool start_without_signals(struct child *child, struct printing *printing,
				  struct error *error)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR2, SIGPIPE, SIGXFSZ };
	sigset_t blocked, before;

	sigemptyset(&blocked);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&blocked, signals[i]);
	sigprocmask(SIG_BLOCK, &blocked, &before);

	bool started = child_start(child, "the process that prints", printer_main, printing, error);

	sigprocmask(SIG_SETMASK, &before, NULL);
	child_close_socket(child);
	return started;
}

bool trace_printer_start(struct trace_printer *printer, struct error *error)
{
	int fd = open_output(printer->output), ends[2];
	FILE *out = fd < 0 ? NULL : fdopen(fd, "w");

	if (!out || pipe2(ends, O_CLOEXEC))
		return error_cannot_write(error, output_name(printer));
	printer->fd = ends[1];
	printer->path = text_descriptor_path(printer->fd);
	fcntl(printer->fd, F_SETPIPE_SZ, PIPE_SIZE);

	bool started = start_without_signals(
		&printer->child, &(struct printing){ printer, ends[0], .out = out }, error);

	close(ends[0]);
	fclose(out);
	return started;
}

enum trace_printer_end trace_printer_stop(struct trace_printer *printer)
{
	close(printer->fd);
	if (!child_wait(&printer->child, 0))
		return PRINTER_FAILED;
	if (printer->child.status <= PRINTER_FAILED)
		return (enum trace_printer_end)printer->child.status;
	warning_print("the process that prints was ended: %s",
		      strsignal(printer->child.status - 128));
	return PRINTER_FAILED;
}
