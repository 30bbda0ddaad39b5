// SPDX-License-Identifier: GPL-2.0-only
#include "store/single_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/parse.h"
#include "base/text.h"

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
	    (text_starts_with(path, "/dev/") || text_starts_with(path, "/proc/")))
		return true;
	return !stat(path, &status) && !S_ISREG(status.st_mode);
}

bool single_file_prepare(struct new_file *file, const char *path, struct error *error)
{
	if (!strcmp(path, "-"))
		*file = (struct new_file){ .fd = dup_for_writing(STDOUT_FILENO),
					   .path = alloc_string("standard output") };
	else if (path_is_written_in_place(path))
		*file = (struct new_file){ .fd = open(path,
						      O_WRONLY | O_TRUNC | O_NOCTTY | O_CLOEXEC),
					   .path = alloc_string(path) };
	else if (new_file_create(file, path, NULL, error))
		give_to_sudo_user(file->fd, path);
	if (file->fd < 0)
		return error_cannot_write(error, file->path);
	if (!isatty(file->fd))
		return true;
	error_set(error, "cannot write %s: it is a terminal, and a profile is not text",
		  file->path);
	return error_advise(error, "Redirect it, or name a file with -o.");
}

bool single_file_commit(struct new_file *file, struct error *error)
{
	if (!file->temporary)
		return true;

	char *old = alloc_printf("%s.old", file->path);
	bool moved = !rename(file->path, old);

	if (!moved && errno != ENOENT) {
		error_set(error, "cannot keep the last %s as %s: %s", file->path, old,
			  strerror(errno));
		error_advise(error, "Move them away, or name another file with -o.");
	} else if (!new_file_commit(file, error) && moved && rename(old, file->path)) {
		error_advise(error, "The last profile is now %s.", old);
	}
	free(old);
	return !file->temporary;
}
