// SPDX-License-Identifier: GPL-2.0-only
/*
 * Preloaded into the recorder, it stands in for a kernel that drops samples from a ring with room:
 * one perf event counts 1,000 more lost than any record has announced.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { DROPPED = 1000 };

struct counts {
	uint64_t time, lost;
};

static bool is_perf_event(int fd)
{
	char path[32], target[32] = "";

	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	return readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "[perf_event]");
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
	static int chosen = -1;
	ssize_t got = readv(fd, &(struct iovec){ .iov_base = buf, .iov_len = nbytes }, 1);

	if (got == sizeof(struct counts) && (chosen < 0 || fd == chosen) && is_perf_event(fd)) {
		chosen = fd;
		((struct counts *)buf)->lost += DROPPED;
	}
	return got;
}
