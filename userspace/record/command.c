// SPDX-License-Identifier: GPL-2.0-only
#include "record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/parse.h"
#include "record/preload.h"
#include "sdk/ringprof/layout.h"

enum { EXEC_TIMEOUT_MS = 1000 };

struct launch {
	const struct command_settings *settings;
	const struct passwd *user; /* or NULL */
	char *preload;		   /* or NULL */
};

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

/* It waits for the SDK's variable to come through the socket. */
static int command_main(int socket, void *context)
{
	const struct launch *launch = context;
	const struct command_settings *settings = launch->settings;
	const char *old = getenv(RINGPROF_SDK_VARIABLE);
	char variable[2 * RINGPROF_RULES_SIZE] = "";

	if (read(socket, variable, sizeof(variable) - 1) <= 0)
		return EXIT_FAILURE;
	if (*variable && (!old || strcmp(old, "off") != 0))
		setenv(RINGPROF_SDK_VARIABLE, variable, 1);
	if (launch->preload)
		setenv("LD_PRELOAD", launch->preload, 1);
	/* If standard error only stands in for a closed one, its copy must close at the exec too.
	 */
	if (settings->output_is_taken)
		dup3(STDERR_FILENO, STDOUT_FILENO, fcntl(STDERR_FILENO, F_GETFD) ? O_CLOEXEC : 0);
	child_restore_signals();
	if (!launch->user || become(launch->user))
		execvp(settings->arguments[0], settings->arguments);
	return child_fail_exec(socket);
}

bool command_fork(struct child *child, const struct command_settings *settings, struct error *error)
{
	struct launch launch = { .settings = settings };

	if (settings->user && !(launch.user = find_user(settings->user, error)))
		return false;
	if (settings->traces_calls && !(launch.preload = preload_find(error)))
		return false;

	bool started = child_start(child, settings->arguments[0], command_main, &launch, error);

	free(launch.preload);
	return started;
}

bool command_release(struct child *child, const char *name, const char *sdk_variable,
		     struct error *error)
{
	struct pollfd answer = { .fd = child->socket, .events = POLLIN };
	int cause = 0;

	send(child->socket, sdk_variable, strlen(sdk_variable) + 1, MSG_NOSIGNAL);
	/* Do not wait long: if the exec hangs on a file server, that is worth recording. */
	if (poll(&answer, 1, EXEC_TIMEOUT_MS) != 1 ||
	    read(child->socket, &cause, sizeof(cause)) != sizeof(cause))
		return true;
	error_set(error, "cannot run %s: %s", name, strerror(cause));
	return error_advise(
		error, cause == ENOENT ?
			       "Check its spelling, or give its whole path: sudo changes PATH." :
			       "Check that it is a program, and that this user may run it.");
}
