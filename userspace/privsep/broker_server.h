// SPDX-License-Identifier: GPL-2.0-only
/* The broker's privileged side, and the requests that it takes. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Each yields a descriptor. For a remote file that leads to a copy in memory, unless noted. */
enum broker_job {
	/* `path` inside the root of `pid`: an ELF file, a JIT's map, or a list of the kernel's. */
	BROKER_OPEN,
	/* The file behind an O_PATH descriptor, if it still has `size` and `mtime`. */
	BROKER_FETCH,
	/* `size` bytes at `address` in process `pid`. */
	BROKER_VDSO,
	/* As BROKER_OPEN, for an ELF file or a JIT's dump. A remote one is opened with O_PATH. */
	BROKER_MAPPED,
	/* The SDK's memfd with `inode`, which `pid` has mapped at `address` for `size` bytes. */
	BROKER_SHARED,
	/* A file that holds the path of the cgroup whose id is `address`. */
	BROKER_CGROUP,
	/*
	 * Yields no descriptor. The answer is followed, in its message, by `copied` bytes: those of
	 * the first `size` of `ranges` in process `pid`, up to a gap. EACCES unless that process
	 * has generated code.
	 */
	BROKER_READ,
};

enum { BROKER_MAX_RANGES = 256, BROKER_MAX_READ = 64 << 10 };

struct memory_range {
	uint64_t address, size;
};

struct broker_request {
	uint32_t job; /* enum broker_job */
	uint32_t pid;
	uint32_t uid; /* a JIT's map must be this user's, or root's */
	uint64_t address, size, mtime, inode;
	uint64_t room; /* for a copy; broker_send() sets it. A larger file gives EFBIG. */
	union {
		char path[PATH_MAX];
		struct memory_range ranges[BROKER_MAX_RANGES];
	};
};

struct broker_answer {
	int32_t cause;	 /* an errno value, if no descriptor comes with it */
	uint32_t copied; /* the size of the copy, if it is one */
};

struct broker_rights {
	pid_t command;	   /* which it may signal, if not 0 */
	bool reads_memory; /* else BROKER_READ gives EINVAL */
};

/*
 * The broker's child_main. The context points to its rights. Each message on the socket is
 * an int: either a signal for the command, or one that comes with the socket for a new worker.
 */
int broker_main(int socket, void *context);
