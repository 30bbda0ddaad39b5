// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: rebuild COUNT FROM TO [ARGUMENT...]
 *
 * Does what a build does, without a pause: writes the program TO in place, under a lock and through
 * a file that it also maps as code, and runs it. Fails if TO is ever busy or still locked.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

static int open_locked(const char *path, int flags)
{
	int fd = open(path, flags, 0755);

	if (fd < 0 || flock(fd, LOCK_EX | LOCK_NB))
		err(1, "cannot open and lock %s", path);
	return fd;
}

static void map_and_close(int fd)
{
	if (munmap(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0), 1))
		err(1, "cannot map");
	close(fd);
}

int main(int argc, char **argv)
{
	if (argc < 4)
		errx(2, "usage: rebuild COUNT FROM TO [ARGUMENT...]");
	int from = open(argv[2], O_RDONLY), status;

	for (long turns = strtol(argv[1], NULL, 10); turns > 0; turns--) {
		int to = open_locked(argv[3], O_RDWR | O_CREAT | O_TRUNC);
		pid_t child;

		if (sendfile(to, from, &(off_t){ 0 }, 1 << 30) <= 0)
			err(1, "cannot copy");
		map_and_close(to);
		map_and_close(open_locked(argv[3], O_RDONLY));
		close(open_locked(argv[3], O_RDONLY));
		errno = posix_spawn(&child, argv[3], NULL, NULL, argv + 3, environ);
		if (errno || waitpid(child, &status, 0) < 0 || status)
			err(1, "cannot run %s", argv[3]);
	}
	return 0;
}
