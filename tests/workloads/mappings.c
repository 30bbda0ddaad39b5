// SPDX-License-Identifier: GPL-2.0-only
/* mappings COUNT: maps so many pages of its own file as code, each apart and in no order. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { PAGE = 4096, STRIDE = 7919 /* a prime */ };

int main(int argc, char **argv)
{
	size_t count = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
	char *room = mmap(NULL, count * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int fd = open("/proc/self/exe", O_RDONLY);

	for (size_t i = 0; i < count; i++)
		if (room == MAP_FAILED ||
		    mmap(room + i * STRIDE % count * PAGE, PAGE, PROT_READ | PROT_EXEC,
			 MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED)
			return 1;
	return 0;
}
