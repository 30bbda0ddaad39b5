// SPDX-License-Identifier: GPL-2.0-only
/*
 * usage: unloading STEP...
 *
 *   open LIBRARY  loads a build of lifetimes/work.c
 *   run LABEL     spends 50 ms in it under the thread name "=LABEL"
 *   close         unloads it
 *   offer         shares memory with recorders, as the SDK does
 *   child         leaves a child asleep, with the same mappings
 *   sh COMMAND    runs it, and fails if that does
 */
#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "uapi/ringprof.h"

#define EXPECT(condition) ((condition) ? (void)0 : err(1, "not so: %s", #condition))

__attribute__((noipa)) static void run(void *library, const char *label)
{
	char name[16];

	snprintf(name, sizeof(name), "=%s", label);
	((void (*)(const char *, long))dlsym(library, "outer"))(name, 50);
}

static void offer(void)
{
	int fd = memfd_create(RINGPROF_SHARED_NAME, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	EXPECT(!ftruncate(fd, 4096) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	EXPECT(mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0) != MAP_FAILED);
}

int main(int argc, char **argv)
{
	void *library = NULL;

	(void)argc;
	for (char **step = argv + 1; *step; step++) {
		if (!strcmp(*step, "open")) {
			if (!(library = dlopen(*++step, RTLD_NOW)))
				errx(1, "%s", dlerror());
		} else if (!strcmp(*step, "run") && library) {
			run(library, *++step);
		} else if (!strcmp(*step, "close") && library) {
			dlclose(library);
		} else if (!strcmp(*step, "offer")) {
			offer();
		} else if (!strcmp(*step, "child")) {
			if (!fork() && !prctl(PR_SET_PDEATHSIG, SIGKILL))
				pause();
		} else if (!strcmp(*step, "sh")) {
			if (system(*++step)) /* NOLINT(cert-env33-c) */
				errx(1, "failed: %s", *step);
		} else {
			errx(2, "no such step: %s", *step);
		}
	}
	return 0;
}
