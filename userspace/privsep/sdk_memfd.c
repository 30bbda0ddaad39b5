// SPDX-License-Identifier: GPL-2.0-only
#include "privsep/sdk_memfd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "sdk/ringprof/layout.h"

#define SHARED_PATH "/memfd:" RINGPROF_SDK_FILE " (deleted)"

bool sdk_memfd_has_path(const char *path)
{
	return !strcmp(path, SHARED_PATH);
}

static bool is_link_to_one(int folder, const char *link)
{
	char target[sizeof(SHARED_PATH) + 1] = "";

	return readlinkat(folder, link, target, sizeof(target) - 1) > 0 &&
	       sdk_memfd_has_path(target);
}

/* The process can change what a link leads to, so pin the file, check it, and only then open it. */
static int open_link(int folder, const char *link, uint64_t inode)
{
	int pinned = openat(folder, link, O_PATH | O_CLOEXEC), fd = -1;
	struct statfs filesystem;
	struct stat status;
	struct short_text own = text_descriptor_path(pinned);

	if (pinned < 0)
		return errno == EPERM ? -EACCES : -errno;
	if (is_link_to_one(AT_FDCWD, own.text) && !fstatfs(pinned, &filesystem) &&
	    filesystem.f_type == TMPFS_MAGIC && !fstat(pinned, &status) &&
	    S_ISREG(status.st_mode) && status.st_ino == inode)
		fd = open(own.text, O_RDWR | O_CLOEXEC);
	close(pinned);
	if (fd < 0)
		return -ENOENT;

	int seals = fcntl(fd, F_GET_SEALS);

	if (seals >= 0 && seals & F_SEAL_SHRINK)
		return fd;
	close(fd);
	return -EPERM;
}

static int open_among_descriptors(uint32_t pid, uint64_t inode)
{
	DIR *folder = opendir(text_format("/proc/%u/fd", pid).text);
	int fd = -ENOENT;

	if (!folder)
		return -errno;
	for (struct dirent *entry; fd < 0 && (entry = readdir(folder));)
		if (is_link_to_one(dirfd(folder), entry->d_name))
			fd = open_link(dirfd(folder), entry->d_name, inode);
	closedir(folder);
	return fd;
}

int sdk_memfd_open(uint32_t pid, uint64_t start, uint64_t end, uint64_t inode)
{
	char link[80];

	snprintf(link, sizeof(link), "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid, start, end);

	int mapped = open_link(AT_FDCWD, link, inode);
	int fd = mapped >= 0 ? mapped : open_among_descriptors(pid, inode);

	return fd >= 0 ? fd : mapped;
}
