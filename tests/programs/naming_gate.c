// SPDX-License-Identifier: GPL-2.0-only
/* Preloaded into a recorder, this holds up its naming thread while the file $NAMING_GATE exists. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int fstat(int fd, struct stat *status)
{
	const char *gate = getenv("NAMING_GATE");
	char thread[16] = "";

	prctl(PR_GET_NAME, thread);
	while (gate && !strcmp(thread, "ringprof-names") && !access(gate, F_OK))
		usleep(20000);
	return (int)syscall(SYS_fstat, fd, status);
}
