// SPDX-License-Identifier: GPL-2.0-only
/*
 * This code keeps its capabilities, so it looks at no more of a file than its first four bytes, and
 * hands over only the sorts of file that a profiler has a use for.
 */
#include "privsep/broker_server.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <grp.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/text.h"
#include "privsep/broker_client.h"
#include "privsep/cgroups.h"
#include "privsep/message.h"
#include "privsep/sdk_memfd.h"

#define LARGEST_COPY (INT64_C(1) << 30)
enum {
	LARGEST_VDSO = 64 << 10,
	/* No channel waits this long. A worker that lingered would keep the mount busy. */
	LONGEST_JOB_S = 10,
};

/* 9p is not here: its server is the hypervisor, without which nothing else runs either. */
bool filesystem_is_remote(uint64_t magic)
{
	enum { LUSTRE_MAGIC = 0x0bd00bd0, ORANGEFS_MAGIC = 0x20030528 };
	static const uint64_t remote[] = {
		FUSE_SUPER_MAGIC, NFS_SUPER_MAGIC,  CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC,
		CEPH_SUPER_MAGIC, CODA_SUPER_MAGIC, AFS_SUPER_MAGIC,  AFS_FS_MAGIC,
		LUSTRE_MAGIC,	  ORANGEFS_MAGIC,
	};

	for (size_t i = 0; i < ARRAY_SIZE(remote); i++)
		if (magic == remote[i])
			return true;
	return false;
}

bool file_is_elf(int fd)
{
	char magic[SELFMAG];

	return pread(fd, magic, SELFMAG, 0) == SELFMAG && !memcmp(magic, ELFMAG, SELFMAG);
}

bool file_is_unchanged(int fd, uint64_t size, uint64_t mtime)
{
	struct stat status;

	return !fstat(fd, &status) && (uint64_t)status.st_size == size &&
	       file_mtime(&status) == mtime;
}

int file_from_memory(const void *data, size_t size)
{
	int fd = memfd_create("ringprof", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (pwrite(fd, data, size, 0) == (ssize_t)size)
		return fd;
	close(fd);
	return -ENOMEM;
}

static int copy_to_memory(int from)
{
	static char buffer[256 << 10];
	int to = file_from_memory("", 0);

	for (off_t at = 0; to >= 0;) {
		ssize_t size = pread(from, buffer, sizeof(buffer), at);

		if (!size)
			break;
		errno = size > 0 ? EFBIG : errno;
		if (size < 0 || at > LARGEST_COPY || pwrite(to, buffer, (size_t)size, at) != size) {
			int cause = errno;

			close(to);
			return -cause;
		}
		at += size;
	}
	return to;
}

static bool owner_of_process(uint32_t pid, struct stat *status)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u", pid);
	return !stat(path, status);
}

/* Anyone can write to /tmp: the name must not be a link's, nor the file another user's. */
static bool is_own_perf_map(int fd, const struct broker_request *request)
{
	char target[PATH_MAX] = "";
	struct stat file, process;

	if (readlink(text_descriptor_path(fd).text, target, sizeof(target) - 1) < 0 ||
	    fstat(fd, &file) || file.st_nlink > 1 ||
	    strcmp(text_basename(target), text_basename(request->path)) != 0)
		return false;
	return !file.st_uid || !owner_of_process(request->pid, &process) ||
	       file.st_uid == process.st_uid;
}

static bool may_hand_over(int fd, const struct broker_request *request)
{
	static const char *const kernel_lists[] = {
		"/proc/kallsyms",
		"/sys/kernel/notes",
		"/proc/[0-9]*/task/[0-9]*/cmdline",
		"/proc/[0-9]*/task/[0-9]*/maps",
		"/proc/[0-9]*/task/[0-9]*/stat",
		"/proc/[0-9]*/task/[0-9]*/status",
	};

	for (size_t i = 0; i < ARRAY_SIZE(kernel_lists); i++)
		if (!request->pid && !fnmatch(kernel_lists[i], request->path, FNM_PATHNAME))
			return true;
	if (!fnmatch("/tmp/perf-*.map", request->path, FNM_PATHNAME))
		return is_own_perf_map(fd, request);
	return file_is_elf(fd);
}

static int open_path(const struct broker_request *request)
{
	int fd = opener_direct.open(&opener_direct, request->pid, request->path), answer;
	struct statfs filesystem;

	if (fd < 0)
		return fd;
	if (!may_hand_over(fd, request) || fstatfs(fd, &filesystem))
		answer = -EPERM;
	else if (filesystem_is_remote((uint64_t)filesystem.f_type))
		answer = copy_to_memory(fd);
	else
		return fd;
	close(fd);
	return answer;
}

static bool file_is_jit_dump(int fd)
{
	char magic[4];

	return pread(fd, magic, sizeof(magic), 0) == sizeof(magic) &&
	       !memcmp(magic, "DTiJ", sizeof(magic));
}

/* The reader must see the file itself, not a copy, to tell whether it is the mapped one. */
static int open_mapped(const struct broker_request *request)
{
	int fd = opener_direct.open(&opener_direct, request->pid, request->path), answer = -ENOEXEC;
	struct statfs filesystem;

	if (fd < 0)
		return fd;
	if (file_is_elf(fd) || file_is_jit_dump(fd)) {
		if (fstatfs(fd, &filesystem) || !filesystem_is_remote((uint64_t)filesystem.f_type))
			return fd;
		answer = open(text_descriptor_path(fd).text, O_PATH);
		answer = answer < 0 ? -errno : answer;
	}
	close(fd);
	return answer;
}

/* A fetch has its worker to itself, so the worker may become another user for good. */
static int fetch(const struct broker_request *request, int located)
{
	struct stat process;
	struct short_text link = text_descriptor_path(located);
	int fd = open(link.text, O_RDONLY | O_NONBLOCK);

	/* A user's FUSE mount keeps root out, and so does NFS with root_squash. */
	if (fd < 0 && errno == EACCES && owner_of_process(request->pid, &process) &&
	    !setgroups(0, NULL) && !setgid(process.st_gid) && !setuid(process.st_uid))
		fd = open(link.text, O_RDONLY | O_NONBLOCK);
	if (fd < 0)
		return -errno;

	int copy = file_is_elf(fd) ? copy_to_memory(fd) : -ENOEXEC;

	if (copy >= 0 && !file_is_unchanged(fd, request->size, request->mtime)) {
		close(copy);
		copy = -ESTALE;
	}
	close(fd);
	return copy;
}

static int read_vdso(const struct broker_request *request)
{
	static char image[LARGEST_VDSO];
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/mem", request->pid);

	int memory = request->size <= sizeof(image) ? open(path, O_RDONLY) : -1;

	if (memory < 0)
		return -ESRCH;
	ssize_t size = pread(memory, image, request->size, (off_t)request->address);

	close(memory);
	if (size < SELFMAG || memcmp(image, ELFMAG, SELFMAG) != 0)
		return -ESRCH;
	return file_from_memory(image, (size_t)size);
}

static int serve(struct broker_request *request, int fd)
{
	switch (request->job) {
	case BROKER_OPEN:
		request->path[sizeof(request->path) - 1] = '\0';
		return open_path(request);
	case BROKER_MAPPED:
		request->path[sizeof(request->path) - 1] = '\0';
		return open_mapped(request);
	case BROKER_SHARED:
		return sdk_memfd_open(request->pid, request->address,
				      request->address + request->size, request->inode);
	case BROKER_FETCH:
		return fetch(request, fd);
	case BROKER_VDSO:
		return read_vdso(request);
	case BROKER_CGROUP:
		if (!cgroup_find_path(request->address, request->pid, request->path,
				      sizeof(request->path)))
			return -ENOENT;
		return file_from_memory(request->path, strlen(request->path));
	default:
		return -EINVAL;
	}
}

int broker_worker_main(int socket)
{
	struct broker_request request;
	int given;

	while (message_receive(socket, &request, sizeof(request), &given)) {
		alarm(LONGEST_JOB_S);

		int answer = serve(&request, given), cause = answer < 0 ? -answer : 0;

		alarm(0);
		if (given >= 0)
			close(given);
		message_send(socket, &cause, sizeof(cause), answer < 0 ? -1 : answer);
		if (answer >= 0)
			close(answer);
	}
	return EXIT_SUCCESS;
}
