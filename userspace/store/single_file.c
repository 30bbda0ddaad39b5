// SPDX-License-Identifier: GPL-2.0-only
#include "store/single_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"

static bool refuse(const struct single_file *single, struct error *error)
{
	error_set(error, "cannot write %s: %s", single->name, strerror(errno));
	return error_advise(error, "Name a file in a directory that you can write to, with -o.");
}

uint32_t sudo_user(void)
{
	const char *user = getenv("SUDO_UID");
	uint64_t uid;

	return !geteuid() && user && parse_number(user, &uid) ? (uint32_t)uid : geteuid();
}

void give_to_sudo_user(int fd, const char *path)
{
	const char *group = getenv("SUDO_GID");
	uint64_t gid;

	if (sudo_user() == geteuid())
		return;
	if (!group || !parse_number(group, &gid))
		gid = (gid_t)-1;
	if (fchown(fd, sudo_user(), (gid_t)gid))
		warning_print("%s will belong to root: %s", path, strerror(errno));
}

bool path_is_written_in_place(const char *path)
{
	struct stat status;

	if (!lstat(path, &status) && S_ISLNK(status.st_mode) &&
	    (!strncmp(path, "/dev/", 5) || !strncmp(path, "/proc/", 6)))
		return true;
	return !stat(path, &status) && !S_ISREG(status.st_mode);
}

bool single_file_prepare(struct single_file *single, const char *path, struct error *error)
{
	*single = (struct single_file){ .name = path };
	if (!strcmp(path, "-")) {
		single->name = "standard output";
		single->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (path_is_written_in_place(path)) {
		single->fd = open(path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
	} else {
		int directory = (int)(text_basename(path) - path);

		single->temporary = alloc_printf("%.*s.ringprof-XXXXXX", directory, path);
		single->fd = mkostemp(single->temporary, O_CLOEXEC);
		if (single->fd >= 0)
			give_to_sudo_user(single->fd, path);
	}
	if (single->fd < 0)
		return refuse(single, error);
	if (!isatty(single->fd))
		return true;
	error_set(error, "cannot write %s: it is a terminal, and a profile is not text",
		  single->name);
	return error_advise(error, "Redirect it, or name a file with -o.");
}

bool single_file_commit(struct single_file *single, struct error *error)
{
	if (!single->temporary)
		return true;

	char *old = alloc_printf("%s.old", single->name);
	bool moved = !rename(single->name, old), committed = false;

	if (!moved && errno != ENOENT) {
		error_set(error, "cannot keep the last %s as %s: %s", single->name, old,
			  strerror(errno));
		error_advise(error, "Move them away, or name another file with -o.");
	} else if (rename(single->temporary, single->name)) {
		refuse(single, error);
		if (moved && rename(old, single->name))
			error_advise(error, "The last profile is now %s.", old);
	} else {
		free(single->temporary);
		single->temporary = NULL;
		committed = true;
	}
	free(old);
	return committed;
}

bool single_file_close(struct single_file *single, struct error *error)
{
	int fd = single->fd;

	single->fd = -1;
	return !close(fd) || refuse(single, error);
}

void single_file_deinit(struct single_file *single)
{
	if (single->fd >= 0) {
		close(single->fd);
		if (single->temporary)
			unlink(single->temporary);
	}
	free(single->temporary);
}
