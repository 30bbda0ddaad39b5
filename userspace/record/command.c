// SPDX-License-Identifier: GPL-2.0-only
#include "record/command.h"

#include <errno.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/preload.h"
#include "sdk/ringprof/layout.h"

enum { CANNOT_RUN = 127, EXEC_TIMEOUT_MS = 1000 };

static const struct passwd *find_user(const char *name, struct error *error)
{
	const struct passwd *user = getpwnam(name);
	uint64_t uid;

	if (!user && parse_number(name, &uid) && uid < UINT32_MAX)
		user = getpwuid((uid_t)uid);
	if (!user) {
		error_set(error, "cannot run the command as '%s': there is no such user", name);
		error_advise(error, "Give --user a name that 'getent passwd' lists.");
	} else if (geteuid() && user->pw_uid != geteuid()) {
		error_set(error, "cannot run the command as '%s': only root can change user", name);
		error_advise(error, "Run ringprof with sudo, or leave --user out.");
		return NULL;
	}
	return user;
}

static bool become(const struct passwd *user)
{
	if (!geteuid() && (initgroups(user->pw_name, user->pw_gid) || setgid(user->pw_gid) ||
			   setuid(user->pw_uid)))
		return false;
	return !setenv("HOME", user->pw_dir, 1) && !setenv("USER", user->pw_name, 1) &&
	       !setenv("LOGNAME", user->pw_name, 1);
}

static void tell_sdk(const char *setting, const char *preload)
{
	const char *old = getenv(RINGPROF_SDK_VARIABLE);

	if (*setting && (!old || strcmp(old, "off") != 0))
		setenv(RINGPROF_SDK_VARIABLE, setting, 1);
	if (preload)
		setenv("LD_PRELOAD", preload, 1);
}

/*
 * The socket brings the SDK's setting, and then a byte that means go. An errno value back means
 * failure, and exec closes it.
 */
static int child_main(int socket, const struct record_options *options, const struct passwd *user,
		      const sigset_t *mask, const char *preload)
{
	char setting[2 * RINGPROF_RULES_SIZE] = "";

	if (read(socket, setting, sizeof(setting) - 1) <= 0)
		return CANNOT_RUN;
	tell_sdk(setting, preload);
	if (!strcmp(options->output, "-"))
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (read(socket, setting, 1) <= 0)
		return CANNOT_RUN;
	sigprocmask(SIG_SETMASK, mask, NULL);
	if (!user || become(user))
		execvp(options->command[0], options->command);
	send(socket, &(int){ errno }, sizeof(int), MSG_NOSIGNAL);
	return CANNOT_RUN;
}

bool child_prepare(struct child *child, const struct record_options *options, const sigset_t *mask,
		   struct error *error)
{
	const struct passwd *user = NULL;
	char *preload = NULL;
	int ends[2];

	*child = (struct child){ .socket = -1 };
	if (!options->command)
		return true;
	if (options->user && !(user = find_user(options->user, error)))
		return false;
	if (options->calls && !(preload = preload_find(error)))
		return false;
	child->name = options->command[0];
	if (!socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		pid_t pid = fork();

		if (!pid) {
			close(ends[0]);
			_exit(child_main(ends[1], options, user, mask, preload));
		}
		close(ends[1]);
		child->socket = ends[0];
		child->pid = pid > 0 ? pid : 0;
	}
	free(preload);
	if (child->pid)
		return true;
	error_set(error, "cannot run %s: %s", child->name, strerror(errno));
	return error_advise(error, "Raise the limits on processes and open files (ulimit -u, -n).");
}

void child_brief(struct child *child, const char *sdk_setting)
{
	if (child->pid)
		send(child->socket, sdk_setting, strlen(sdk_setting) + 1, MSG_NOSIGNAL);
}

bool child_release(struct child *child, struct error *error)
{
	struct pollfd answer = { .fd = child->socket, .events = POLLIN };
	int cause = 0;

	if (!child->pid)
		return true;
	send(child->socket, "", 1, MSG_NOSIGNAL);
	/* An exec that hangs on a file server is part of what there is to record. */
	if (poll(&answer, 1, EXEC_TIMEOUT_MS) != 1 ||
	    read(child->socket, &cause, sizeof(cause)) != sizeof(cause))
		return true;
	error_set(error, "cannot run %s: %s", child->name, strerror(cause));
	return error_advise(
		error, cause == ENOENT ?
			       "Check its spelling, or give its whole path: sudo changes PATH." :
			       "Check that it is a program, and that this user may run it.");
}

bool child_has_ended(struct child *child)
{
	int status;

	if (child->pid && waitpid(child->pid, &status, WNOHANG) == child->pid) {
		child->pid = 0;
		child->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
	}
	return !child->pid;
}

void child_deinit(struct child *child)
{
	if (child->socket >= 0)
		close(child->socket);
}
