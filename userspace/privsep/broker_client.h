// SPDX-License-Identifier: GPL-2.0-only
/*
 * The privileged helper, as the reader sees it.
 *
 * The reader parses other people's files and so keeps no capability. The helper keeps them, parses
 * nothing, and hands over descriptors. Each channel has a worker process of its own, which is left
 * behind if a file server keeps it waiting.
 */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "binary/opener.h"

struct helper {
	int socket;
	pid_t pid;
};

/* Call before any thread or source exists. The helper can signal process `command`, if not 0. */
bool helper_start(struct helper *helper, pid_t command, struct error *error);
void helper_stop(struct helper *helper);
void helper_signal_command(struct helper *helper, int signal);

/* What a worker does. Each yields a descriptor, to a copy in memory where the file is remote. */
enum helper_job {
	HELPER_OPEN,  /* `path` inside the root of `pid`: an ELF file, a JIT's map, or a kernel list
		       */
	HELPER_FETCH, /* the file behind an O_PATH descriptor, if it still has `size` and `mtime` */
	HELPER_VDSO,  /* `size` bytes at `address` in process `pid` */
	HELPER_MAPPED, /* as HELPER_OPEN, for an ELF file or a JIT's dump; O_PATH if it is remote */
	HELPER_SHARED, /* the SDK's file with `inode`, which `pid` has at `address` for `size` bytes
			*/
	HELPER_CGROUP, /* a file holding the path of the cgroup with id `address` */
};

struct helper_request {
	uint32_t job; /* enum helper_job */
	uint32_t pid;
	uint64_t address, size, mtime, inode;
	char path[PATH_MAX];
};

/* For one thread. It is also an opener. */
struct helper_channel {
	struct opener opener;
	struct helper *helper;
	int socket; /* -1 until first used; readable once an answer is there */
	int patience_ms;
	char *stuck_directory; /* where a request last timed out; no more go there */
};

void helper_channel_init(struct helper_channel *channel, struct helper *helper, int patience_ms);
void helper_channel_deinit(struct helper_channel *channel);

/* `fd` goes along unless it is -1. The answer is a descriptor or a negative errno value. */
int helper_ask(struct helper_channel *channel, const struct helper_request *request, int fd);
/* The same in two steps. The answer is -EAGAIN if it is not there within the time. */
bool helper_send(struct helper_channel *channel, const struct helper_request *request, int fd);
int helper_receive(struct helper_channel *channel, int wait_ms);
