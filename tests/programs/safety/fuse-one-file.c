// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: fuse-one-file FILE MOUNTPOINT OWNER [deaf|tiring]
 *
 * Mounts a FUSE filesystem in which FILE is "program", prints a line, and serves it until it is
 * unmounted. As usual, only the user with the id OWNER may enter. A deaf server takes the requests
 * of ringprof's processes and never answers them. A tiring one does so after the first MiB of
 * the file, and has them bypass the page cache, so that no signal can end their wait.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PROGRAM_ID = FUSE_ROOT_ID + 1, LARGEST_READ = 128 << 10, VALID_SECONDS = 3600 };

static int device, file;

static void reply(const struct fuse_in_header *request, int cause, const void *body, size_t size)
{
	struct fuse_out_header header = { sizeof(header) + size, -cause, request->unique };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, size } };

	if (writev(device, parts, 2) < 0 && errno != ENOENT)
		err(1, "reply");
}

static struct fuse_attr attributes(uint64_t node)
{
	return (struct fuse_attr){ .ino = node,
				   .size = lseek(file, 0, SEEK_END),
				   .mtime = 1000000000,
				   .mode = 0755 | (node == PROGRAM_ID ? S_IFREG : S_IFDIR),
				   .nlink = 1 };
}

static void serve(const struct fuse_in_header *request, bool tires)
{
	static char data[LARGEST_READ];
	const struct fuse_read_in *range = (const void *)(request + 1);
	struct fuse_open_out opened = { .open_flags = tires ? FOPEN_DIRECT_IO : 0 };
	struct fuse_init_out init = { .major = FUSE_KERNEL_VERSION, .minor = 31 };
	struct fuse_attr_out status = { VALID_SECONDS, .attr = attributes(request->nodeid) };
	struct fuse_entry_out entry = { PROGRAM_ID, .entry_valid = VALID_SECONDS,
					.attr_valid = VALID_SECONDS,
					.attr = attributes(PROGRAM_ID) };

	switch (request->opcode) {
	case FUSE_INIT:
		return reply(request, 0, &init, sizeof(init));
	case FUSE_LOOKUP:
		if (strcmp((const char *)(request + 1), "program"))
			return reply(request, ENOENT, NULL, 0);
		return reply(request, 0, &entry, sizeof(entry));
	case FUSE_GETATTR:
		return reply(request, 0, &status, sizeof(status));
	case FUSE_OPEN:
		return reply(request, 0, &opened, sizeof(opened));
	case FUSE_READ:
		if (tires && range->offset >= 1 << 20)
			return;
		return reply(request, 0, data, pread(file, data, range->size, range->offset));
	case FUSE_FORGET:
	case FUSE_BATCH_FORGET:
	case FUSE_INTERRUPT:
		return;
	default:
		return reply(request, ENOSYS, NULL, 0);
	}
}

static bool is_ringprof(uint32_t pid)
{
	char path[32], name[16] = "";

	snprintf(path, sizeof(path), "/proc/%u/comm", pid);

	int fd = open(path, O_RDONLY);
	bool found = read(fd, name, sizeof(name)) > 0 && !strncmp(name, "ringprof", 8);

	close(fd);
	return found;
}

int main(int argc, char **argv)
{
	static uint64_t request[FUSE_MIN_READ_BUFFER];
	const struct fuse_in_header *header = (const void *)request;
	char options[128];

	if (argc < 4)
		errx(2, "usage: fuse-one-file FILE MOUNTPOINT OWNER [deaf|tiring]");
	file = open(argv[1], O_RDONLY);
	device = open("/dev/fuse", O_RDWR);
	snprintf(options, sizeof(options),
		 "fd=%d,rootmode=40000,user_id=%s,group_id=%s,max_read=%d", device, argv[3],
		 argv[3], LARGEST_READ);
	if (file < 0 || mount("one-file", argv[2], "fuse", MS_RDONLY, options))
		err(1, "cannot mount");
	dprintf(STDOUT_FILENO, "\n");
	while (read(device, request, sizeof(request)) > 0 || errno != ENODEV)
		if (argc == 4 || !is_ringprof(header->pid))
			serve(header, false);
		else if (!strcmp(argv[4], "tiring"))
			serve(header, true);
	return 0;
}
