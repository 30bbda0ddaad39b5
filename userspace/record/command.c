// SPDX-License-Identifier: GPL-2.0-only
#include "record/command.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <poll.h>
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/parse.h"
#include "sdk/ringprof/layout.h"

#define LIBRARY "libringprof-calls.so"

enum { EXEC_TIMEOUT_MS = 1000 };

struct launch {
	const struct record_options *options;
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

static bool find_in(const char *folder, const char *below, char *path)
{
	char *candidate = alloc_printf("%s/%s" LIBRARY, folder, below);
	bool found = realpath(candidate, path);

	free(candidate);
	return found;
}

/* What LD_PRELOAD must be for the command to have its calls traced; free() it. */
static char *find_preload(struct error *error)
{
	char folder[PATH_MAX] = "", path[PATH_MAX];
	const char *others = getenv("LD_PRELOAD");

	if (readlink("/proc/self/exe", folder, sizeof(folder) - 1) > 0)
		*strrchr(folder, '/') = '\0';
	if (!find_in(folder, "", path) && !find_in(folder, "../lib/ringprof/", path)) {
		error_set(error,
			  "cannot trace calls: " LIBRARY " is neither in %s nor in ../lib/ringprof",
			  folder);
		error_advise(error, "Run 'make', or 'make install' again.");
		return NULL;
	}
	if (strpbrk(path, " :")) {
		error_set(error, "cannot trace calls: LD_PRELOAD cannot name %s", path);
		error_advise(error, "Install ringprof under a path without spaces and colons.");
		return NULL;
	}
	/* Ours comes last, because a sanitizer's runtime insists on being first. */
	return others && *others ? alloc_printf("%s:%s", others, path) : alloc_string(path);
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
	const struct record_options *options = launch->options;
	const char *old = getenv(RINGPROF_SDK_VARIABLE);
	char variable[2 * RINGPROF_RULES_SIZE] = "";

	if (read(socket, variable, sizeof(variable) - 1) <= 0)
		return EXIT_FAILURE;
	if (*variable && (!old || strcmp(old, "off") != 0))
		setenv(RINGPROF_SDK_VARIABLE, variable, 1);
	if (launch->preload)
		setenv("LD_PRELOAD", launch->preload, 1);
	/*
	 * While the profile has standard output, the command writes to standard error. If that only
	 * stands in for a closed one, its copy must close at the exec too.
	 */
	if (!strcmp(options->store.output, "-"))
		dup3(STDERR_FILENO, STDOUT_FILENO, fcntl(STDERR_FILENO, F_GETFD) ? O_CLOEXEC : 0);
	child_restore_signals();
	if (!launch->user || become(launch->user))
		execvp(options->command[0], options->command);
	return child_fail_exec(socket);
}

bool command_fork(struct child *child, const struct record_options *options, struct error *error)
{
	struct launch launch = { .options = options };

	if (options->user && !(launch.user = find_user(options->user, error)))
		return false;
	if (options->collect.sdk.calls && !(launch.preload = find_preload(error)))
		return false;

	bool started = child_start(child, options->command[0], command_main, &launch, error);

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
