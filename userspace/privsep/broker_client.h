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

struct broker {
	int socket;
	pid_t pid;
};

/* Call before any thread or source exists. The helper can signal process `command`, if not 0. */
bool broker_start(struct broker *broker, pid_t command, struct error *error);
void broker_stop(struct broker *broker);
void broker_signal_command(struct broker *broker, int signal);

/* What a worker does. Each yields a descriptor, to a copy in memory where the file is remote. */
enum broker_job {
	BROKER_OPEN,  /* `path` inside the root of `pid`: an ELF file, a JIT's map, or a kernel list
		       */
	BROKER_FETCH, /* the file behind an O_PATH descriptor, if it still has `size` and `mtime` */
	BROKER_VDSO,  /* `size` bytes at `address` in process `pid` */
	BROKER_MAPPED, /* as BROKER_OPEN, for an ELF file or a JIT's dump; O_PATH if it is remote */
	BROKER_SHARED, /* the SDK's file with `inode`, which `pid` has at `address` for `size` bytes
			*/
	BROKER_CGROUP, /* a file holding the path of the cgroup with id `address` */
};

struct broker_request {
	uint32_t job; /* enum broker_job */
	uint32_t pid;
	uint64_t address, size, mtime, inode;
	char path[PATH_MAX];
};

/* For one thread. It is also an opener. */
struct broker_channel {
	struct opener opener;
	struct broker *broker;
	int socket; /* -1 until first used; readable once an answer is there */
	int timeout_ms;
	char *stuck_directory; /* where a request last timed out; no more go there */
};

void broker_channel_init(struct broker_channel *channel, struct broker *broker, int timeout_ms);
void broker_channel_deinit(struct broker_channel *channel);

/* `fd` goes along unless it is -1. The answer is a descriptor or a negative errno value. */
int broker_ask(struct broker_channel *channel, const struct broker_request *request, int fd);
/* The same in two steps. The answer is -EAGAIN if it is not there within the time. */
bool broker_send(struct broker_channel *channel, const struct broker_request *request, int fd);
int broker_receive(struct broker_channel *channel, int wait_ms);
