// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: sdk-server REQUESTS
 *
 * Serves requests from a socket, to which a client process sends GET and PUT in turn. Both run the
 * same code, a PUT for three times as long. Half-way, the loop stalls for 200 ms.
 */
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ringprof/sdk.h>

#include "burn.h"

static KEPT void handle(char type, int number)
{
	RINGPROF_LABEL(type == 'G' ? "GET" : "PUT");
	RINGPROF_SPAN("request");

	RINGPROF_EVENT("accepted", RINGPROF_INT("number", number));
	{
		RINGPROF_SPAN("query");
		burn(type == 'G' ? 1 : 3);
	}
}

static KEPT void rebuild_index(void)
{
	burn(200);
}

static KEPT void serve(int socket, int requests)
{
	char type;

	for (int number = 0; read(socket, &type, 1) == 1; number++) {
		RINGPROF_HEARTBEAT();
		handle(type, number);
		if (number == requests / 2)
			rebuild_index();
		RINGPROF_HEARTBEAT_IDLE();
	}
}

int main(int argc, char **argv)
{
	int requests = argc > 1 ? atoi(argv[1]) : 100, ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends))
		return 1;
	if (!fork()) {
		for (int i = 0; i < requests; i++)
			if (write(ends[1], i % 2 ? "P" : "G", 1) != 1)
				return 1;
		return 0;
	}
	close(ends[1]);
	serve(ends[0], requests);
	return wait(NULL) < 0;
}
