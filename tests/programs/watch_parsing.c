// SPDX-License-Identifier: GPL-2.0-only
/*
 * For LD_PRELOAD. Each time that the process begins to parse an ELF file, or maps the SDK's memory,
 * it says on standard error whether it has capabilities.
 */
#include <dlfcn.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

void *elf_begin(int fd, int command, void *parent);

static void report(const char *what)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	dprintf(STDERR_FILENO, "%s %s capabilities\n", what,
		sets[0].permitted || sets[1].permitted ? "with" : "without");
}

void *elf_begin(int fd, int command, void *parent)
{
	__typeof__(elf_begin) *real = dlsym(RTLD_NEXT, "elf_begin");

	report("ELF");
	return real(fd, command, parent);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	__typeof__(mmap) *real = dlsym(RTLD_NEXT, "mmap");
	char link[32], path[64] = "";

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (readlink(link, path, sizeof(path) - 1) > 0 && strstr(path, "ringprof-sdk"))
		report("SDK");
	return real(address, size, protection, flags, fd, offset);
}
