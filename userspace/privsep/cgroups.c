// SPDX-License-Identifier: GPL-2.0-only
#include "privsep/cgroups.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/text.h"

/* The caller frees it. */
static char *find_mount(void)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	char *directory = NULL;

	for (struct mntent *mount; mounts && !directory && (mount = getmntent(mounts));)
		if (!strcmp(mount->mnt_type, "cgroup2"))
			directory = alloc_string(mount->mnt_dir);
	if (mounts)
		endmntent(mounts);
	return directory;
}

static int open_if_cgroup(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	struct statfs filesystem;

	if (fd < 0 || (!fstatfs(fd, &filesystem) && filesystem.f_type == CGROUP2_SUPER_MAGIC))
		return fd;
	close(fd);
	return -1;
}

int cgroup_open(const char *path, struct error *error)
{
	char *mount = find_mount();
	int fd = open_if_cgroup(path);

	if (fd < 0 && mount) {
		char *under_mount = alloc_printf("%s/%s", mount, path);

		fd = open_if_cgroup(under_mount);
		free(under_mount);
	}
	if (fd < 0) {
		error_set(error, "cannot record cgroup %s: there is no such version 2 cgroup",
			  path);
		if (mount)
			error_advise(
				error,
				"Name a directory under %s; /proc/PID/cgroup shows a process's.",
				mount);
		else
			error_advise(error,
				     "Mount them first: mount -t cgroup2 none /sys/fs/cgroup");
	}
	free(mount);
	return fd;
}

/* The number after `key` in one of a cgroup's files, or 0. */
static uint64_t read_number(const char *directory, const char *file, const char *key)
{
	char *text = path_read_text("%s/%s", directory, file), *found = strstr(text, key);
	uint64_t number = found ? strtoull(found + strlen(key), NULL, 10) : 0;

	free(text);
	return number;
}

uint64_t cgroup_memory_room(void)
{
	char *mount = find_mount(), *own = path_read_text("/proc/self/cgroup");
	char *line = strstr(own, "0::/"), path[PATH_MAX] = "";
	uint64_t room = UINT64_MAX;

	if (mount && line)
		snprintf(path, sizeof(path), "%s%s", mount, strtok(line + 3, "\n"));
	for (; *path && strlen(path) >= strlen(mount); *strrchr(path, '/') = '\0') {
		uint64_t limit = read_number(path, "memory.max", "");
		/* The page cache gives way. */
		uint64_t most = limit + read_number(path, "memory.stat", "\nactive_file ") +
				read_number(path, "memory.stat", "\ninactive_file ");

		if (limit)
			room = MIN(room, most - MIN(most, read_number(path, "memory.current", "")));
	}
	free(mount);
	free(own);
	return room;
}

/* A cgroup's id is its file handle. */
static bool path_by_handle(const char *mount, uint64_t id, char *path, size_t size)
{
	enum { FILEID_KERNFS = 0xfe };
	struct file_handle *handle = alloc_zeroed(1, sizeof(*handle) + sizeof(id));
	int root = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	char target[PATH_MAX] = "";

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));

	int fd = root < 0 ? -1 : open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);
	size_t skipped = strlen(mount);
	bool found = readlink(text_descriptor_path(fd).text, target, sizeof(target) - 1) > 0 &&
		     text_starts_with(target, mount);

	if (found)
		snprintf(path, size, "%s", target[skipped] ? target + skipped : "/");
	close_if_open(fd);
	close_if_open(root);
	free(handle);
	return found;
}

/* The process may have moved since, so the directory must turn out to have the right id. */
static bool path_by_process(const char *mount, uint64_t id, uint32_t pid, char *path, size_t size)
{
	char *text = path_read_text("/proc/%u/cgroup", pid);
	bool found = false;

	for (char *rest = text, *line; !found && (line = strsep(&rest, "\n"));) {
		if (!text_starts_with(line, "0::"))
			continue;

		char *directory = alloc_printf("%s%s", mount, line + 3);
		struct stat status;

		found = !stat(directory, &status) && status.st_ino == id;
		snprintf(path, size, "%s", line + 3);
		free(directory);
	}
	free(text);
	return found;
}

bool cgroup_find_path(uint64_t id, uint32_t pid, char *path, size_t size)
{
	char *mount = find_mount();
	bool found = mount && (path_by_handle(mount, id, path, size) ||
			       path_by_process(mount, id, pid, path, size));

	free(mount);
	return found;
}
