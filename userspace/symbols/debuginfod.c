// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define TIMEOUT_SECONDS "5"

/* Loaded on request: it brings in some thirty libraries that a recording has no use for. */
static __typeof__(debuginfod_find_debuginfo) *find_debuginfo;
static debuginfod_client *client;
static bool has_given_up;

bool debuginfod_start(struct error *error)
{
	const char *servers = getenv(DEBUGINFOD_URLS_ENV_VAR);

	if (client)
		return true;
	if (!servers || !servers[0]) {
		error_set(error, "cannot use debuginfod: DEBUGINFOD_URLS is not set");
		return error_advise(error, "Set it to the address of your distribution's server.");
	}

	void *library = dlopen(DEBUGINFOD_SONAME, RTLD_NOW);
	__typeof__(debuginfod_begin) *begin = library ? dlsym(library, "debuginfod_begin") : NULL;

	find_debuginfo = begin ? dlsym(library, "debuginfod_find_debuginfo") : NULL;
	if (!find_debuginfo) {
		error_set(error, "cannot use debuginfod: %s", dlerror());
		return error_advise(error, "Install libdebuginfod (Debian: libdebuginfod1).");
	}
	/* The library's own defaults come to four and a half minutes for each file. */
	setenv(DEBUGINFOD_TIMEOUT_ENV_VAR, TIMEOUT_SECONDS, false);
	setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", false);
	client = begin();
	if (!client)
		return error_set(error, "cannot use debuginfod: the library did not start");
	warning_print("asking %s for debug files, waiting up to %s s for an answer", servers,
		      getenv(DEBUGINFOD_TIMEOUT_ENV_VAR));
	return true;
}

int debuginfod_fetch(const char *build_id, const char *path)
{
	if (!client || has_given_up || !build_id[0])
		return -1;

	int fd = find_debuginfo(client, (const unsigned char *)build_id, 0, NULL);

	if (fd < 0 && fd != -ENOENT) {
		has_given_up = true;
		warning_print("debuginfod gave no answer about %s (%s); asking no more",
			      basename(path), strerror(-fd));
	}
	return fd < 0 ? -1 : fd;
}
