// SPDX-License-Identifier: GPL-2.0-only
/* Everything that the headers of Linux 5.10, glibc 2.31 or musl lack. */
#pragma once

#include <elf.h>
#include <errno.h>
#include <linux/magic.h>
#include <malloc.h>
#include <signal.h>
#include <stddef.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Before version 11, gcc forgets an initializer's designators when it meets a compound literal. */
#if !defined(__clang__) && __GNUC__ < 11
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
#endif

/* musl has struct statx from 1.2.5. */
#ifndef STATX_TYPE
#include <linux/stat.h>
#endif

/* musl lacks this one. */
#ifndef R_AARCH64_IRELATIVE
#define R_AARCH64_IRELATIVE 1032
#endif

/* These became public in Linux 5.17. */
#ifndef FUSE_SUPER_MAGIC
#define FUSE_SUPER_MAGIC 0x65735546
#endif
#ifndef CEPH_SUPER_MAGIC
#define CEPH_SUPER_MAGIC 0x00c36400
#endif
#ifndef CIFS_SUPER_MAGIC
#define CIFS_SUPER_MAGIC 0xff534d42
#define SMB2_SUPER_MAGIC 0xfe534d42
#endif

/* PERF_FORMAT_LOST of Linux 6.0, which is not a macro and so cannot be tested for. */
enum { PERF_READ_LOST = 1 << 4 };

/* Landlock came with Linux 5.13. A program that is built on an older system must still use it. */
#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444
#define SYS_landlock_restrict_self 446
#endif
enum { LANDLOCK_READ_FILE = 1 << 2, LANDLOCK_READ_DIR = 1 << 3, LANDLOCK_FIRST_RIGHTS = 0x1fff };

#ifndef SYS_openat2
#define SYS_openat2 __NR_openat2
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef GRND_INSECURE
#define GRND_INSECURE 4
#endif
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* Makes a system call again if a signal has interrupted it. */
#define RETRY_INTERRUPTED(call)                                    \
	({                                                         \
		__typeof__(call) outcome;                          \
		while ((outcome = (call)) == -1 && errno == EINTR) \
			continue;                                  \
		outcome;                                           \
	})

/* glibc has closefrom() from 2.34. A sandbox may refuse the system call. */
static inline void close_from(int first)
{
	if (syscall(SYS_close_range, first, ~0U, 0))
		for (long fd = sysconf(_SC_OPEN_MAX); fd-- > first;)
			close((int)fd);
}

/* Only glibc's allocator has these settings. Large blocks are still mapped on their own. */
static inline void heap_grow_by(int step)
{
#ifdef M_TOP_PAD
	mallopt(M_TOP_PAD, step);
	mallopt(M_MMAP_THRESHOLD, step / 4);
#endif
	(void)step;
}

/* glibc has these as pidfd_open() and pidfd_send_signal() from 2.36. */
static inline int process_fd_open(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

static inline int process_fd_signal(int fd, int signal)
{
	return (int)syscall(SYS_pidfd_send_signal, fd, signal, NULL, 0);
}
