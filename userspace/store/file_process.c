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

enum { FILE_PROCESS_SOCKET = 3, MAX_COMMANDS = 8, MAX_WAITING = 4096, EXIT_TIMEOUT_MS = 5000 };

struct answer {
	bool done;
	struct error error;
	char path[PATH_MAX];
};

/* The state of the keeper's own process. */
struct file_server {
	const struct record_options *options;
	const sigset_t *mask;
	struct file_series series;
	struct single_file plain;
	char *newest;		  /* the file of the series that was finished last */
	struct path_list waiting; /* for their commands */
	struct map running;	  /* from a command's pid to its file's path */
};

/* The shell gets the path as a parameter, so nothing in a name is ever taken for code. */
static void start_command(struct file_server *server, char *path)
{
	char *line = alloc_printf("%s \"$@\"", server->options->on_rotate);
	char *arguments[] = { "sh", "-c", line, "sh", path, NULL };
	posix_spawnattr_t attributes;
	pid_t pid;

	/* In a session of its own, it outlives the Ctrl-C that ends the recording. */
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, server->mask);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

	int cause = posix_spawn(&pid, "/bin/sh", NULL, &attributes, arguments, environ);

	if (cause)
		warning_print("cannot run the --on-rotate command for %s: %s", path,
			      strerror(cause));
	else
		map_put_pointer(&server->running, (uint64_t)pid, alloc_string(path));
	posix_spawnattr_destroy(&attributes);
	free(line);
}

static void reap_commands(struct file_server *server)
{
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		char *path = map_get_pointer(&server->running, (uint64_t)pid);

		if (status)
			warning_print("the --on-rotate command for %s ended with status %d", path,
				      WIFSIGNALED(status) ? 128 + WTERMSIG(status) :
							    WEXITSTATUS(status));
		map_remove(&server->running, (uint64_t)pid);
		free(path);
	}
}

static void start_commands(struct file_server *server)
{
	struct path_list *waiting = &server->waiting;
	size_t kept = 0;

	for (size_t i = 0; i < waiting->count; i++) {
		char *path = waiting->items[i];

		if (!server->options->on_rotate || access(path, F_OK)) {
			free(path);
		} else if (server->running.count < MAX_COMMANDS) {
			start_command(server, path);
			free(path);
		} else if (waiting->count - i > MAX_WAITING) {
			warning_print("the --on-rotate command is too slow, and skips %s", path);
			free(path);
		} else {
			waiting->items[kept++] = path;
		}
	}
	waiting->count = kept;
}

static bool is_spared(const struct file_server *server, const char *path)
{
	map_for_each(command, &server->running)
		if (!strcmp(command->pointer, path))
			return true;
	/* After the clock was set back, it is not the last by name. */
	return server->newest && !strcmp(server->newest, path);
}

static void delete_old_files(struct file_server *server)
{
	struct path_list paths = { 0 };

	if (!server->options->keep)
		return;
	series_list(&server->series, &paths);
	for (size_t i = 0; i + server->options->keep < paths.count; i++) {
		const char *path = paths.items[i];

		if (is_spared(server, path))
			continue;
		if (unlink(path) && errno != ENOENT)
			warning_print("cannot delete %s: %s", path, strerror(errno));
		vec_for_each(waiting, &server->waiting)
			if (!strcmp(*waiting, path))
				warning_print(
					"--keep deleted %s before the --on-rotate command got to it",
					path);
	}
	path_list_deinit(&paths);
}

static void discard_file(struct file_server *server)
{
	if (server->series.fd >= 0)
		series_discard_file(&server->series);
	single_file_deinit(&server->plain);
	server->plain = (struct single_file){ .fd = -1 };
}

static bool finish_file(struct file_server *server, struct error *error)
{
	struct file_series *series = &server->series;

	if (server->plain.fd >= 0) {
		if (!single_file_commit(&server->plain, error) ||
		    !single_file_close(&server->plain, error))
			return false;
		vec_push(&server->waiting, alloc_string(series->plain_path));
	} else if (series->fd >= 0) {
		if (!series_finish_file(series, error))
			return false;
		free(server->newest);
		server->newest = alloc_string(series->path);
		vec_push(&server->waiting, alloc_string(series->path));
	}
	return true;
}

static void serve(struct file_server *server, unsigned int steps)
{
	struct file_series *series = &server->series;
	struct answer answer = { .done = true };
	int fd = -1;

	if (steps & FILE_PROCESS_FINISH)
		answer.done = finish_file(server, &answer.error);
	discard_file(server);
	if (answer.done && steps & FILE_PROCESS_BEGIN) {
		answer.done = series_begin_file(series, &answer.error);
		snprintf(answer.path, sizeof(answer.path), "%s", series->path);
		fd = series->fd;
	} else if (answer.done && steps & FILE_PROCESS_BEGIN_PLAIN) {
		answer.done =
			single_file_prepare(&server->plain, series->plain_path, &answer.error);
		snprintf(answer.path, sizeof(answer.path), "%s", series->plain_path);
		fd = server->plain.fd;
	}
	message_send(FILE_PROCESS_SOCKET, &answer, sizeof(answer), fd);
}

/* What a reader that failed or was killed has written is still worth having. */
static void rescue_file(struct file_server *server)
{
	struct stat status;
	struct error error;

	if (!fstat(server->series.fd, &status) && status.st_size && !finish_file(server, &error))
		error_print(&error);
	discard_file(server);
}

/* It inherits blocked signals, and ends when the reader has gone and the commands are done. */
static int file_process_main(struct file_server *server, int socket)
{
	struct signalfd_siginfo received;
	sigset_t children;
	unsigned int steps;
	int fd;

	prctl(PR_SET_NAME, "ringprof-keeper");
	dup2(socket, FILE_PROCESS_SOCKET);
	fcntl(FILE_PROCESS_SOCKET, F_SETFD, FD_CLOEXEC);
	dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
	closefrom(FILE_PROCESS_SOCKET + 1);
	sigemptyset(&children);
	sigaddset(&children, SIGCHLD);

	struct pollfd events[] = { { FILE_PROCESS_SOCKET, POLLIN, 0 },
				   { signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC), POLLIN,
				     0 } };

	series_adopt(&server->series, &server->waiting);
	while (events[0].fd >= 0 || server->running.count) {
		poll(events, ARRAY_SIZE(events), -1);
		while (read(events[1].fd, &received, sizeof(received)) > 0)
			continue;
		if (events[0].revents &&
		    message_receive(FILE_PROCESS_SOCKET, &steps, sizeof(steps), &fd)) {
			serve(server, steps);
		} else if (events[0].revents) {
			events[0].fd = -1;
			rescue_file(server);
		}
		reap_commands(server);
		start_commands(server);
		/* A recording that fails to start deletes nothing. */
		if (server->newest)
			delete_old_files(server);
	}
	return EXIT_SUCCESS;
}

bool file_process_start(struct file_process *file_process, const struct record_options *options,
			const sigset_t *mask, struct error *error)
{
	struct file_server server = { .options = options, .mask = mask, .plain.fd = -1 };
	int ends[2];

	*file_process = (struct file_process){ .socket = -1 };
	if (!series_init(&server.series, options->output, error))
		return false;
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		file_process->socket = ends[0];
		file_process->pid = fork();
		if (!file_process->pid)
			_exit(file_process_main(&server, ends[1]));
		close(ends[1]);
	}
	series_deinit(&server.series);
	if (file_process->pid > 0)
		return true;
	error_set(error, "cannot start the process that keeps the files: %s", strerror(errno));
	return error_advise(error, "Raise the limits on processes and open files (ulimit -u, -n).");
}

void file_process_stop(struct file_process *file_process)
{
	struct pollfd ended = { .fd = file_process->socket, .events = POLLIN };

	if (file_process->socket < 0)
		return;
	shutdown(file_process->socket, SHUT_WR);
	if (file_process->pid > 0 && poll(&ended, 1, EXIT_TIMEOUT_MS) > 0)
		waitpid(file_process->pid, NULL, 0);
	else if (file_process->pid > 0)
		warning_print("the --on-rotate command goes on in the background");
	close(file_process->socket);
}

bool file_process_ask(struct file_process *file_process, unsigned int steps,
		      struct series_file *file, struct error *error)
{
	struct answer answer;
	int cause = file->fd >= 0 && close(file->fd) ? errno : 0;

	file->fd = -1;
	/* Some filesystems report a failed write only now. */
	if (cause && steps & FILE_PROCESS_FINISH) {
		error_set(error, "cannot write %s: %s", file->path, strerror(cause));
		return error_advise(error, "Free some space, or choose another place with -o.");
	}
	if (!message_send(file_process->socket, &steps, sizeof(steps), -1) ||
	    !message_receive(file_process->socket, &answer, sizeof(answer), &file->fd)) {
		error_set(error, "cannot make a file: the process ringprof-keeper has ended");
		return error_advise(error, "Start the recording again.");
	}
	if (!answer.done)
		*error = answer.error;
	else if (*answer.path)
		memcpy(file->path, answer.path, sizeof(file->path));
	return answer.done;
}
