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
enum { MAX_WORKERS = 64, BROKER_SOCKET = 3 };

/* Leaves the process with `socket` and nothing that would keep a pipe open or a mount busy. */
static void keep_only(int socket)
{
	int null = open("/dev/null", O_RDWR);

	for (int fd = 0; fd < BROKER_SOCKET; fd++)
		if (fd != socket)
			dup2(null, fd);
	dup2(socket, BROKER_SOCKET);
	closefrom(BROKER_SOCKET + 1);
}

/* A message is a signal for the command, or else comes with the socket for a new worker. */
static int broker_main(int socket, pid_t command)
{
	int signal, worker_socket, workers = 0;

	prctl(PR_SET_NAME, "ringprof-helper");
	keep_only(socket);
	if (chdir("/"))
		return EXIT_FAILURE;

	/* Once the command has ended, its pid may become anyone's. */
	int command_fd = command ? pidfd_open(command, 0) : -1;

	while (message_receive(BROKER_SOCKET, &signal, sizeof(signal), &worker_socket)) {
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
			return broker_worker_main(BROKER_SOCKET);
		}
		workers += pid > 0;
		close(worker_socket);
	}
	return EXIT_SUCCESS;
}

bool broker_start(struct broker *broker, pid_t command, struct error *error)
{
	int ends[2];

	*broker = (struct broker){ .socket = -1, .pid = -1 };
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		broker->socket = ends[0];
		broker->pid = fork();
		if (!broker->pid)
			_exit(broker_main(ends[1], command));
		close(ends[1]);
	}
	if (broker->pid > 0)
		return true;
	error_set(error, "cannot start the helper process: %s", strerror(errno));
	return error_advise(error, "Raise the limits on processes and open files (ulimit -u, -n).");
}

void broker_stop(struct broker *broker)
{
	if (broker->socket >= 0)
		close(broker->socket);
	if (broker->pid > 0)
		waitpid(broker->pid, NULL, 0);
	*broker = (struct broker){ .socket = -1, .pid = -1 };
}

void broker_signal_command(struct broker *broker, int signal)
{
	message_send(broker->socket, &signal, sizeof(signal), -1);
}

static void abandon_worker(struct broker_channel *channel)
{
	if (channel->socket >= 0)
		close(channel->socket);
	channel->socket = -1;
}

bool broker_send(struct broker_channel *channel, const struct broker_request *request, int fd)
{
	int ends[2];

	if (channel->socket < 0) {
		if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
			return false;
		message_send(channel->broker->socket, &(int){ 0 }, sizeof(int), ends[1]);
		close(ends[1]);
		channel->socket = ends[0];
	}
	if (message_send(channel->socket, request, sizeof(*request), fd))
		return true;
	abandon_worker(channel);
	return false;
}

int broker_receive(struct broker_channel *channel, int wait_ms)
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

int broker_ask(struct broker_channel *channel, const struct broker_request *request, int fd)
{
	if (!broker_send(channel, request, fd))
		return -EPIPE;
	int answer = broker_receive(channel, channel->timeout_ms);

	if (answer != -EAGAIN)
		return answer;
	abandon_worker(channel);
	return -ETIMEDOUT;
}

static int open_through_broker(struct opener *opener, uint32_t pid, const char *path)
{
	struct broker_channel *channel = (struct broker_channel *)opener;
	struct broker_request request = { .job = BROKER_OPEN, .pid = pid };
	const char *stuck = channel->stuck_directory;

	if (path[0] != '/' || strlen(path) >= sizeof(request.path))
		return -EINVAL;
	if (stuck && !strncmp(path, stuck, strlen(stuck)))
		return -ETIMEDOUT;
	memcpy(request.path, path, strlen(path));

	int fd = broker_ask(channel, &request, -1);

	if (fd == -ETIMEDOUT) {
		free(channel->stuck_directory);
		channel->stuck_directory = alloc_string(path);
		strrchr(channel->stuck_directory, '/')[1] = '\0';
	}
	return fd;
}

void broker_channel_init(struct broker_channel *channel, struct broker *broker, int timeout_ms)
{
	*channel = (struct broker_channel){ .opener.open = open_through_broker,
					    .broker = broker,
					    .socket = -1,
					    .timeout_ms = timeout_ms };
}

void broker_channel_deinit(struct broker_channel *channel)
{
	abandon_worker(channel);
	free(channel->stuck_directory);
	channel->stuck_directory = NULL;
}
