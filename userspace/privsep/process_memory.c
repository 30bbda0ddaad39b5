// SPDX-License-Identifier: GPL-2.0-only
/*
 * A read may have to wait for a file server or for the process's own locks, which is why a worker
 * does it. process_vm_readv() never touches a device's memory, which /proc/PID/mem would.
 */
#include "privsep/process_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "privsep/message.h"

/* Executable memory that is anonymous or shared, and no program's file. */
static bool is_generated_code(const char *line)
{
	static const char *const names[] = { "[anon",	  "/anon_hugepage", "/memfd:",
					     "/dev/zero", "/dev/shm/",	    "/SYSV" };
	char permissions[5] = "";
	int path = 0;
	bool is_nameless;

	sscanf(line, "%*s %4s %*s %*s %*s %n", permissions, &path);
	is_nameless = !line[path];
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		is_nameless |= text_starts_with(line + path, names[i]);
	return permissions[2] == 'x' && is_nameless;
}

/* Only such a process has anything that the reader needs, and most that keep secrets have none. */
static int check_for_generated_code(uint32_t pid)
{
	FILE *maps = fopen(text_format("/proc/%u/maps", pid).text, "re");
	size_t room = 0;
	char *line = NULL;
	int cause = ESRCH;

	if (!maps)
		return errno == EACCES ? EPERM : ESRCH;
	while (cause && getline(&line, &room, maps) > 0)
		cause = is_generated_code(line) ? 0 : EACCES;
	free(line);
	fclose(maps);
	return cause;
}

/* The auxiliary vector has addresses that each exec draws anew. 0 if it cannot be read. */
static uint64_t identify_program(uint32_t pid)
{
	int fd = open(text_format("/proc/%u/auxv", pid).text, O_RDONLY);
	char vector[1024];
	ssize_t size = read(fd, vector, sizeof(vector));

	close_if_open(fd);
	return size > 0 ? hash_bytes(vector, (size_t)size) : 0;
}

/* The list of mappings is slow to read, so the verdict is kept for as long as the program is. */
static ssize_t read_if_allowed(uint32_t pid, const struct iovec *local, const struct iovec *remote,
			       size_t count)
{
	static uint64_t allowed[256];
	uint64_t *known = &allowed[pid % ARRAY_SIZE(allowed)];

	for (int attempt = 0; attempt < 2; attempt++) {
		if (attempt || !*known) {
			uint64_t program = identify_program(pid);
			int cause = check_for_generated_code(pid);

			if (cause || !program)
				return cause ? -cause : -EPERM;
			*known = program;
		}

		ssize_t size = process_vm_readv((pid_t)pid, local, 1, remote, count, 0);

		if (size < 0)
			size = errno == EFAULT ? 0 : -errno;
		if (identify_program(pid) == *known)
			return size;
	}
	return -ESRCH;
}

void process_memory_serve(int socket, const struct broker_request *request)
{
	static struct {
		struct broker_answer answer;
		char bytes[BROKER_MAX_READ];
	} reply;
	struct iovec local = { reply.bytes, sizeof(reply.bytes) }, remote[BROKER_MAX_RANGES];
	size_t count = MIN(request->size, BROKER_MAX_RANGES);

	for (size_t i = 0; i < count; i++)
		/* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's address */
		remote[i] = (struct iovec){ (void *)request->ranges[i].address,
					    request->ranges[i].size };

	ssize_t size = read_if_allowed(request->pid, &local, remote, count);

	reply.answer =
		(struct broker_answer){ size < 0 ? (int)-size : 0, size < 0 ? 0 : (uint32_t)size };
	message_send(socket, &reply, sizeof(reply.answer) + reply.answer.copied, -1);
}
