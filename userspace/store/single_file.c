// SPDX-License-Identifier: GPL-2.0-only
#include "store/single_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"

static bool refuse(const struct destination *destination, struct error *error)
{
	error_set(error, "cannot write %s: %s", destination->name, strerror(errno));
	return error_advise(error, "Name a file in a directory that you can write to, with -o.");
}

uint32_t destination_owner(void)
{
	const char *user = getenv("SUDO_UID");
	uint64_t uid;

	return !geteuid() && user && parse_number(user, &uid) ? (uint32_t)uid : geteuid();
}

void destination_give_to_owner(int fd, const char *path)
{
	const char *group = getenv("SUDO_GID");
	uint64_t gid;

	if (destination_owner() == geteuid())
		return;
	if (!group || !parse_number(group, &gid))
		gid = (gid_t)-1;
	if (fchown(fd, destination_owner(), (gid_t)gid))
		warning_print("%s will belong to root: %s", path, strerror(errno));
}

bool destination_is_written_in_place(const char *path)
{
	struct stat status;

	if (!lstat(path, &status) && S_ISLNK(status.st_mode) &&
	    (!strncmp(path, "/dev/", 5) || !strncmp(path, "/proc/", 6)))
		return true;
	return !stat(path, &status) && !S_ISREG(status.st_mode);
}

bool destination_prepare(struct destination *destination, const char *path, struct error *error)
{
	*destination = (struct destination){ .name = path };
	if (!strcmp(path, "-")) {
		destination->name = "standard output";
		destination->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	} else if (destination_is_written_in_place(path)) {
		destination->fd = open(path, O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC);
	} else {
		int directory = (int)(text_basename(path) - path);

		destination->temporary = alloc_printf("%.*s.ringprof-XXXXXX", directory, path);
		destination->fd = mkostemp(destination->temporary, O_CLOEXEC);
		if (destination->fd >= 0)
			destination_give_to_owner(destination->fd, path);
	}
	if (destination->fd < 0)
		return refuse(destination, error);
	if (!isatty(destination->fd))
		return true;
	error_set(error, "cannot write %s: it is a terminal, and a profile is not text",
		  destination->name);
	return error_advise(error, "Redirect it, or name a file with -o.");
}

bool destination_commit(struct destination *destination, struct error *error)
{
	if (!destination->temporary)
		return true;

	char *old = alloc_printf("%s.old", destination->name);
	bool moved = !rename(destination->name, old), committed = false;

	if (!moved && errno != ENOENT) {
		error_set(error, "cannot keep the last %s as %s: %s", destination->name, old,
			  strerror(errno));
		error_advise(error, "Move them away, or name another file with -o.");
	} else if (rename(destination->temporary, destination->name)) {
		refuse(destination, error);
		if (moved && rename(old, destination->name))
			error_advise(error, "The last profile is now %s.", old);
	} else {
		free(destination->temporary);
		destination->temporary = NULL;
		committed = true;
	}
	free(old);
	return committed;
}

bool destination_close(struct destination *destination, struct error *error)
{
	int fd = destination->fd;

	destination->fd = -1;
	return !close(fd) || refuse(destination, error);
}

void destination_deinit(struct destination *destination)
{
	if (destination->fd >= 0) {
		close(destination->fd);
		if (destination->temporary)
			unlink(destination->temporary);
	}
	free(destination->temporary);
}
