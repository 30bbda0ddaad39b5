// SPDX-License-Identifier: GPL-2.0-only
#include "record/preload.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"

#define LIBRARY "libringprof-calls.so"

static bool find_in(const char *folder, const char *below, char *path)
{
	char *candidate = alloc_printf("%s/%s" LIBRARY, folder, below);
	bool found = realpath(candidate, path);

	free(candidate);
	return found;
}

char *preload_find(struct error *error)
{
	char folder[PATH_MAX] = "", path[PATH_MAX];
	const char *others = getenv("LD_PRELOAD");

	if (readlink("/proc/self/exe", folder, sizeof(folder) - 1) > 0)
		*strrchr(folder, '/') = '\0';
	if (!find_in(folder, "", path) && !find_in(folder, "../lib/ringprof/", path)) {
		error_set(error,
			  "cannot trace calls: " LIBRARY " is neither in %s nor in ../lib/ringprof",
			  folder);
		error_advise(error, "Run 'make', or 'make install' again.");
		return NULL;
	}
	if (strpbrk(path, " :")) {
		error_set(error, "cannot trace calls: LD_PRELOAD cannot name %s", path);
		error_advise(error, "Install ringprof under a path without spaces and colons.");
		return NULL;
	}
	/* Ours comes last, because a sanitizer's runtime insists on being first. */
	return others && *others ? alloc_printf("%s:%s", others, path) : alloc_string(path);
}
