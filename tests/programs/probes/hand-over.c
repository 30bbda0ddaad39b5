// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: hand-over NAME [COMMAND]
 *
 * Finds a mapping of a file with that name among all processes, and runs the shell command. Then it
 * prints which of "command", "open", "locate" and "share" the module gives for that mapping, and
 * "write" if one of the descriptors can be opened again for writing.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#include "uapi/ringprof.h"

static uint64_t records[32 << 10];

/* Leaves the records of its process in `records`. */
static const struct ringprof_map *find_mapping(int session, const char *name)
{
	for (struct ringprof_replay replay = { .buffer = (uintptr_t)records };; replay.id++) {
		replay.size = sizeof(records);
		if (ioctl(session, RINGPROF_IOC_REPLAY, &replay)) {
			if (errno != EAGAIN)
				err(1, "nothing maps %s", name);
			continue;
		}

		const char *start = (const char *)records;
		const struct ringprof_record *first = (const void *)start;

		for (const struct ringprof_map *map = (const void *)(start + first->size);
		     (const char *)map < start + replay.size; map++)
			if (!strcmp(map->name, name))
				return map;
	}
}

int main(int argc, char **argv)
{
	static const char *const actions[] = { [RINGPROF_FILE_OPEN] = "open",
					       [RINGPROF_FILE_LOCATE] = "locate",
					       [RINGPROF_FILE_SHARE] = "share" };
	struct ringprof_config config = { .abi_version = RINGPROF_ABI_VERSION,
					  .stack_size = RINGPROF_MIN_STACK_SIZE,
					  .ring_size = RINGPROF_MIN_RING_SIZE };
	int session = open(RINGPROF_DEVICE, O_RDWR | O_CLOEXEC);
	bool may_write = false;

	if (argc < 2)
		errx(2, "usage: hand-over NAME [COMMAND]");
	if (session < 0 || ioctl(session, RINGPROF_IOC_SETUP, &config))
		err(1, "cannot have a session");

	const struct ringprof_map *map = find_mapping(session, argv[1]);
	const struct ringprof_process *process = (const void *)records;

	if (argc > 2 && system(argv[2])) /* NOLINT(cert-env33-c) */
		errx(1, "the command failed");
	printf("given:%s", process->command_size ? " command" : "");
	for (uint32_t action = RINGPROF_FILE_OPEN; action <= RINGPROF_FILE_SHARE; action++) {
		struct ringprof_file request = { .hold = map->hold, .action = action };
		int fd = ioctl(session, RINGPROF_IOC_FILE, &request);
		char link[32];

		if (fd < 0)
			continue;
		printf(" %s", actions[action]);
		snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
		may_write |= open(link, O_WRONLY) >= 0;
	}
	puts(may_write ? " write" : "");
	return 0;
}
