// SPDX-License-Identifier: GPL-2.0-only
#include "store/file_process.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/hash.h"
#include "privsep/message.h"
#include "store/file_series.h"
#include "store/single_file.h"

enum { KEEPER_SOCKET = 3, MOST_COMMANDS = 8, MOST_WAITING = 4096, EXIT_PATIENCE_MS = 5000 };

struct answer {
	bool done;
	struct error error;
	char path[PATH_MAX];
};

/* The state of the keeper's own process. */
struct keeping {
	const struct record_options *options;
	const sigset_t *mask;
	struct series series;
	struct destination plain;
	char *newest;		  /* the file of the series that was finished last */
	struct path_list waiting; /* for their commands */
	struct map running;	  /* from a command's pid to its file's path */
};

/* The shell gets the path as a parameter, so nothing in a name is ever taken for code. */
static void start_command(struct keeping *keeping, char *path)
{
	char *line = alloc_printf("%s \"$@\"", keeping->options->on_rotate);
	char *arguments[] = { "sh", "-c", line, "sh", path, NULL };
	posix_spawnattr_t attributes;
	pid_t pid;

	/* In a session of its own, it outlives the Ctrl-C that ends the recording. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, keeping->mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

	int cause = posix_spawn(&pid, "/bin/sh", NULL, &attributes, arguments, environ);

	if (cause)
		warning_print("cannot run the --on-rotate command for %s: %s", path,
			      strerror(cause));
	else
		map_put_pointer(&keeping->running, (uint64_t)pid, alloc_string(path));
	posix_spawnattr_destroy(&attributes);
	free(line);
}

static void reap_commands(struct keeping *keeping)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		char *path = map_get_pointer(&keeping->running, (uint64_t)pid);

		if (status)
			warning_print("the --on-rotate command for %s ended with status %d", path,
				      WIFSIGNALED(status) ? 128 + WTERMSIG(status) :
							    WEXITSTATUS(status));
		map_remove(&keeping->running, (uint64_t)pid);
		free(path);
	}
}

static void start_commands(struct keeping *keeping)
{
	struct path_list *waiting = &keeping->waiting;
	size_t kept = 0;

	for (size_t i = 0; i < waiting->count; i++) {
		char *path = waiting->items[i];

		if (!keeping->options->on_rotate || access(path, F_OK)) {
			free(path);
		} else if (keeping->running.count < MOST_COMMANDS) {
			start_command(keeping, path);
			free(path);
		} else if (waiting->count - i > MOST_WAITING) {
			warning_print("the --on-rotate command is too slow, and skips %s", path);
			free(path);
		} else {
			waiting->items[kept++] = path;
		}
	}
	waiting->count = kept;
}

static bool is_spared(const struct keeping *keeping, const char *path)
{
	map_for_each(command, &keeping->running)
		if (!strcmp(command->pointer, path))
			return true;
	/* After the clock was set back, it is not the last by name. */
	return keeping->newest && !strcmp(keeping->newest, path);
}

static void delete_old_files(struct keeping *keeping)
{
	struct path_list paths = { 0 };

	if (!keeping->options->keep)
		return;
	series_list(&keeping->series, &paths);
	for (size_t i = 0; i + keeping->options->keep < paths.count; i++) {
		const char *path = paths.items[i];

		if (is_spared(keeping, path))
			continue;
		if (unlink(path) && errno != ENOENT)
			warning_print("cannot delete %s: %s", path, strerror(errno));
		vec_for_each(waiting, &keeping->waiting)
			if (!strcmp(*waiting, path))
				warning_print(
					"--keep deleted %s before the --on-rotate command got to it",
					path);
	}
	path_list_deinit(&paths);
}

static void discard_file(struct keeping *keeping)
{
	if (keeping->series.fd >= 0)
		series_discard_file(&keeping->series);
	destination_deinit(&keeping->plain);
	keeping->plain = (struct destination){ .fd = -1 };
}

static bool finish_file(struct keeping *keeping, struct error *error)
{
	struct series *series = &keeping->series;

	if (keeping->plain.fd >= 0) {
		if (!destination_commit(&keeping->plain, error) ||
		    !destination_close(&keeping->plain, error))
			return false;
		vec_push(&keeping->waiting, alloc_string(series->plain_path));
	} else if (series->fd >= 0) {
		if (!series_finish_file(series, error))
			return false;
		free(keeping->newest);
		keeping->newest = alloc_string(series->path);
		vec_push(&keeping->waiting, alloc_string(series->path));
	}
	return true;
}

static void serve(struct keeping *keeping, unsigned int steps)
{
	struct series *series = &keeping->series;
	struct answer answer = { .done = true };
	int fd = -1;

	if (steps & KEEPER_FINISH)
		answer.done = finish_file(keeping, &answer.error);
	discard_file(keeping);
	if (answer.done && steps & KEEPER_BEGIN) {
		answer.done = series_begin_file(series, &answer.error);
		snprintf(answer.path, sizeof(answer.path), "%s", series->path);
		fd = series->fd;
	} else if (answer.done && steps & KEEPER_BEGIN_PLAIN) {
		answer.done =
			destination_prepare(&keeping->plain, series->plain_path, &answer.error);
		snprintf(answer.path, sizeof(answer.path), "%s", series->plain_path);
		fd = keeping->plain.fd;
	}
	message_send(KEEPER_SOCKET, &answer, sizeof(answer), fd);
}

/* What a reader that failed or was killed has written is still worth having. */
static void rescue_file(struct keeping *keeping)
{
	struct stat status;
	struct error error;

	if (!fstat(keeping->series.fd, &status) && status.st_size && !finish_file(keeping, &error))
		error_print(&error);
	discard_file(keeping);
}

/* It inherits blocked signals, and ends when the reader has gone and the commands are done. */
static int keeper_main(struct keeping *keeping, int socket)
{
	struct signalfd_siginfo received;
	sigset_t children;
	unsigned int steps;
	int fd;

	prctl(PR_SET_NAME, "ringprof-keeper");
	dup2(socket, KEEPER_SOCKET);
	fcntl(KEEPER_SOCKET, F_SETFD, FD_CLOEXEC);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	closefrom(KEEPER_SOCKET + 1);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);

	struct pollfd events[] = { { KEEPER_SOCKET, POLLIN, 0 },
				   { signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC), POLLIN,
				     0 } };

	series_adopt(&keeping->series, &keeping->waiting);
	while (events[0].fd >= 0 || keeping->running.count) {
		poll(events, ARRAY_SIZE(events), -1);
		while (read(events[1].fd, &received, sizeof(received)) > 0)
			continue;
		if (events[0].revents &&
		    message_receive(KEEPER_SOCKET, &steps, sizeof(steps), &fd)) {
			serve(keeping, steps);
		} else if (events[0].revents) {
			events[0].fd = -1;
			rescue_file(keeping);
		}
		reap_commands(keeping);
		start_commands(keeping);
		/* A recording that fails to start deletes nothing. */
		if (keeping->newest)
			delete_old_files(keeping);
	}
	return EXIT_SUCCESS;
}

bool keeper_start(struct keeper *keeper, const struct record_options *options, const sigset_t *mask,
		  struct error *error)
{
	struct keeping keeping = { .options = options, .mask = mask, .plain.fd = -1 };
	int ends[2];

	*keeper = (struct keeper){ .socket = -1 };
	if (!series_init(&keeping.series, options->output, error))
		return false;
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		keeper->socket = ends[0];
		keeper->pid = fork();
		if (!keeper->pid)
			_exit(keeper_main(&keeping, ends[1]));
		close(ends[1]);
	}
	series_deinit(&keeping.series);
	if (keeper->pid > 0)
		return true;
	error_set(error, "cannot start the process that keeps the files: %s", strerror(errno));
	return error_advise(error, "Raise the limits on processes and open files (ulimit -u, -n).");
}

void keeper_stop(struct keeper *keeper)
{
	struct pollfd ended = { .fd = keeper->socket, .events = POLLIN };

	if (keeper->socket < 0)
		return;
	shutdown(keeper->socket, SHUT_WR);
	if (keeper->pid > 0 && poll(&ended, 1, EXIT_PATIENCE_MS) > 0)
		waitpid(keeper->pid, NULL, 0);
	else if (keeper->pid > 0)
		warning_print("the --on-rotate command goes on in the background");
	close(keeper->socket);
}

bool keeper_ask(struct keeper *keeper, unsigned int steps, struct kept_file *file,
		struct error *error)
{
	struct answer answer;
	int cause = file->fd >= 0 && close(file->fd) ? errno : 0;

	file->fd = -1;
	/* Some filesystems report a failed write only now. */
	if (cause && steps & KEEPER_FINISH) {
		error_set(error, "cannot write %s: %s", file->path, strerror(cause));
		return error_advise(error, "Free some space, or choose another place with -o.");
	}
	if (!message_send(keeper->socket, &steps, sizeof(steps), -1) ||
	    !message_receive(keeper->socket, &answer, sizeof(answer), &file->fd)) {
		error_set(error, "cannot make a file: the process ringprof-keeper has ended");
		return error_advise(error, "Start the recording again.");
	}
	if (!answer.done)
		*error = answer.error;
	else if (*answer.path)
		memcpy(file->path, answer.path, sizeof(file->path));
	return answer.done;
}
