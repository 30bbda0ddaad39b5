// SPDX-License-Identifier: GPL-2.0-only
/* Child processes. Each starts as a fork that is joined to its parent by a socket. */
#pragma once

#include <signal.h>
#include <stddef.h>
#include <sys/types.h>

#include "base/error.h"

struct child {
	pid_t pid;  /* 0 if there is none, or once it has been waited for */
	int socket; /* keeps messages apart, and is closed by exec; -1 if there is none */
	int status; /* as a shell would give it, once it has ended */
};

#define NO_CHILD ((struct child){ .socket = -1 })

/* main() saves which signals are ignored and blocked, and a child restores that before its exec. */
void child_save_signals(void);
void child_restore_signals(void);

/* Runs in the child, and returns its exit status. */
typedef int child_main(int socket, void *context);

/* If there are other threads, `main` must do little but exec. `name` is for the error: "the helper
 * process". */
bool child_start(struct child *child, const char *name, child_main *main, void *context,
		 struct error *error);
void child_close_socket(struct child *child);
/* Whether it has ended, or never began. `options` is 0 to wait for that, or else WNOHANG. */
bool child_wait(struct child *child, int options);
/* As a shell would give it. */
int child_exit_status(int wait_status);
/* A successful exec closes the socket. After a failed one, this sends errno and gives a status. */
int child_fail_exec(int socket);

struct program {
	const char *path;
	char *const *arguments;
	char *const *environment; /* NULL for ours */
	const int *streams; /* its input, output and errors, each -1 for /dev/null; NULL for ours */
	bool leaves_session;
};

/* Starts a child that runs another program, and has no socket. */
bool child_run(struct child *child, const struct program *program, struct error *error);
/* Runs a system tool to its end, and gives the first line that it wrote to `stream`, 1 or 2. */
void child_read_line(char *const *arguments, int stream, char *line, size_t size);
