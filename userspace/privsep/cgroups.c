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

/* Fills in `directory` if the text of /proc/PID/cgroup names one, and frees the text. */
static void find_directory(const char *mount, char *text, char directory[PATH_MAX])
{
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));)
		if (text_starts_with(line, "0::"))
			snprintf(directory, PATH_MAX, "%s%s", mount, line + 3);
	free(text);
}

uint64_t cgroup_memory_room(void)
{
	char *mount = find_mount(), path[PATH_MAX] = "";
	uint64_t room = UINT64_MAX;

	if (mount)
		find_directory(mount, path_read_text("/proc/self/cgroup"), path);
	for (; *path && strlen(path) >= strlen(mount); *strrchr(path, '/') = '\0') {
		uint64_t limit = read_number(path, "memory.max", "");
		/* The page cache gives way. */
		uint64_t most = limit + read_number(path, "memory.stat", "\nactive_file ") +
				read_number(path, "memory.stat", "\ninactive_file ");

		if (limit)
			room = MIN(room, most - MIN(most, read_number(path, "memory.current", "")));
	}
	free(mount);
	return room;
}

/* A cgroup's id is its file handle. */
static bool find_by_handle(const char *mount, uint64_t id, char directory[PATH_MAX])
{
	enum { FILEID_KERNFS = 0xfe };
	struct file_handle *handle = alloc_zeroed(1, sizeof(*handle) + sizeof(id));
	int root = open(mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	handle->handle_bytes = sizeof(id);
	handle->handle_type = FILEID_KERNFS;
	memcpy(handle->f_handle, &id, sizeof(id));

	int fd = root < 0 ? -1 : open_by_handle_at(root, handle, O_PATH | O_CLOEXEC);
	bool found = readlink(text_descriptor_path(fd).text, directory, PATH_MAX - 1) > 0 &&
		     text_starts_with(directory, mount);

	close_if_open(fd);
	close_if_open(root);
	free(handle);
	return found;
}

/* The process may have moved since, so the directory must turn out to have the right id. */
static bool find_by_process(const char *mount, uint64_t id, uint32_t pid, char directory[PATH_MAX])
{
	struct stat status;

	*directory = '\0';
	find_directory(mount, path_read_text("/proc/%u/cgroup", pid), directory);
	return !stat(directory, &status) && status.st_ino == id;
}

bool cgroup_find_path(uint64_t id, uint32_t pid, char *path, size_t size)
{
	char *mount = find_mount(), directory[PATH_MAX] = "";
	bool found = mount && (find_by_handle(mount, id, directory) ||
			       find_by_process(mount, id, pid, directory));

	if (found)
		snprintf(path, size, "%s",
			 strcmp(directory, mount) ? directory + strlen(mount) : "/");
	free(mount);
	return found;
}
