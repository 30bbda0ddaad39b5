// SPDX-License-Identifier: GPL-2.0-only
/* What the tests of binary/ and symbols/ share. */
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "binary/elf_file.h"
#include "check.h"

static inline int open_program(const char *name)
{
	char *path = alloc_printf("%s/%s", getenv("PROGRAMS"), name);
	int fd = open(path, O_RDONLY);

	free(path);
	CHECK(fd >= 0);
	return fd;
}

static inline void append_bytes(int fd, const void *data, size_t size)
{
	CHECK_INT(write(fd, data, size), size);
}

static inline void append_text(int fd, const char *text)
{
	append_bytes(fd, text, strlen(text));
}

/* A copy that may be damaged. */
static inline int copy_program(const char *name)
{
	int from = open_program(name), to = memfd_create(name, 0);
	char block[4096];

	for (ssize_t got; (got = read(from, block, sizeof(block))) > 0;)
		append_bytes(to, block, (size_t)got);
	close(from);
	return to;
}

static inline void remove_section_headers(int fd)
{
	Elf64_Ehdr header;

	CHECK_INT(pread(fd, &header, sizeof(header), 0), sizeof(header));
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	CHECK_INT(pwrite(fd, &header, sizeof(header), 0), sizeof(header));
}
