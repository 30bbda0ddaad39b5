// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: allocate MEBIBYTES COMMAND...
 *
 * Holds that much memory for as long as the command runs.
 */
#include <spawn.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	int status;

	if (argc < 3 ||
	    mmap(NULL, strtoul(argv[1], NULL, 10) << 20, PROT_READ | PROT_WRITE,
		 MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED ||
	    posix_spawnp(NULL, argv[2], NULL, NULL, argv + 2, environ) || wait(&status) < 0)
		return EXIT_FAILURE;
	return status ? EXIT_FAILURE : EXIT_SUCCESS;
}
