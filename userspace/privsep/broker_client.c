// SPDX-License-Identifier: GPL-2.0-only
#include "privsep/broker_client.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/alloc.h"
#include "privsep/broker_server.h"
#include "privsep/message.h"

/* Workers that a dead file server never lets go of stay, so their number has a limit. */
enum { MAX_WORKERS = 64, HELPER_SOCKET = 3 };

/* Leaves the process with `socket` and nothing that would keep a pipe open or a mount busy. */
static void keep_only(int socket)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd < HELPER_SOCKET; fd++)
		if (fd != socket)
			dup2(null, fd);
	dup2(socket, HELPER_SOCKET);
	closefrom(HELPER_SOCKET + 1);
}

/* A message is a signal for the command, or else comes with the socket for a new worker. */
static int helper_main(int socket, pid_t command)
{
	int signal, worker_socket, workers = 0;

	prctl(PR_SET_NAME, "ringprof-helper");
	keep_only(socket);
	if (chdir("/"))
		return EXIT_FAILURE;

	/* Once the command has ended, its pid may become anyone's. */
	int command_fd = command ? pidfd_open(command, 0) : -1;

	while (message_receive(HELPER_SOCKET, &signal, sizeof(signal), &worker_socket)) {
		if (worker_socket < 0) {
			pidfd_send_signal(command_fd, signal, NULL, 0);
			continue;
		}
		while (waitpid(-1, NULL, WNOHANG) > 0)
			workers--;

		pid_t pid = workers < MAX_WORKERS ? fork() : -1;

		if (!pid) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			keep_only(worker_socket);
			return worker_main(HELPER_SOCKET);
		}
		workers += pid > 0;
		close(worker_socket);
	}
	return EXIT_SUCCESS;
}

bool helper_start(struct helper *helper, pid_t command, struct error *error)
{
	int ends[2];

	*helper = (struct helper){ .socket = -1, .pid = -1 };
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		helper->socket = ends[0];
		helper->pid = fork();
		if (!helper->pid)
			_exit(helper_main(ends[1], command));
		close(ends[1]);
	}
	if (helper->pid > 0)
		return true;
	error_set(error, "cannot start the helper process: %s", strerror(errno));
	return error_advise(error, "Raise the limits on processes and open files (ulimit -u, -n).");
}

void helper_stop(struct helper *helper)
{
	if (helper->socket >= 0)
		close(helper->socket);
	if (helper->pid > 0)
		waitpid(helper->pid, NULL, 0);
	*helper = (struct helper){ .socket = -1, .pid = -1 };
}

void helper_signal_command(struct helper *helper, int signal)
{
	message_send(helper->socket, &signal, sizeof(signal), -1);
}

static void abandon_worker(struct helper_channel *channel)
{
	if (channel->socket >= 0)
		close(channel->socket);
	channel->socket = -1;
}

bool helper_send(struct helper_channel *channel, const struct helper_request *request, int fd)
{
	int ends[2];

	if (channel->socket < 0) {
		if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
			return false;
		message_send(channel->helper->socket, &(int){ 0 }, sizeof(int), ends[1]);
		close(ends[1]);
		channel->socket = ends[0];
	}
	if (message_send(channel->socket, request, sizeof(*request), fd))
		return true;
	abandon_worker(channel);
	return false;
}

int helper_receive(struct helper_channel *channel, int wait_ms)
{
	struct pollfd waiting = { .fd = channel->socket, .events = POLLIN };
	int cause, fd;

	if (TEMP_FAILURE_RETRY(poll(&waiting, 1, wait_ms)) <= 0)
		return -EAGAIN;
	if (!message_receive(channel->socket, &cause, sizeof(cause), &fd)) {
		abandon_worker(channel);
		return -EPIPE;
	}
	if (fd >= 0)
		return fd;
	return cause && cause != EAGAIN ? -cause : -EIO;
}

int helper_ask(struct helper_channel *channel, const struct helper_request *request, int fd)
{
	if (!helper_send(channel, request, fd))
		return -EPIPE;
	int answer = helper_receive(channel, channel->patience_ms);

	if (answer != -EAGAIN)
		return answer;
	abandon_worker(channel);
	return -ETIMEDOUT;
}

static int open_by_helper(struct opener *opener, uint32_t pid, const char *path)
{
	struct helper_channel *channel = (struct helper_channel *)opener;
	struct helper_request request = { .job = HELPER_OPEN, .pid = pid };
	const char *stuck = channel->stuck_directory;

	if (path[0] != '/' || strlen(path) >= sizeof(request.path))
		return -EINVAL;
	if (stuck && !strncmp(path, stuck, strlen(stuck)))
		return -ETIMEDOUT;
	memcpy(request.path, path, strlen(path));

	int fd = helper_ask(channel, &request, -1);

	if (fd == -ETIMEDOUT) {
		free(channel->stuck_directory);
		channel->stuck_directory = alloc_string(path);
		strrchr(channel->stuck_directory, '/')[1] = '\0';
	}
	return fd;
}

void helper_channel_init(struct helper_channel *channel, struct helper *helper, int patience_ms)
{
	*channel = (struct helper_channel){ .opener.open = open_by_helper,
					    .helper = helper,
					    .socket = -1,
					    .patience_ms = patience_ms };
}

void helper_channel_deinit(struct helper_channel *channel)
{
	abandon_worker(channel);
	free(channel->stuck_directory);
	channel->stuck_directory = NULL;
}
