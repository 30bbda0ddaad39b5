// SPDX-License-Identifier: GPL-2.0-only
#include "cli/code_namer.h"

#include "symbols/resolver.h"

const struct option_row search_path_options[] = {
	{ "binary", 0, "PATH", STORE(struct search_paths, binary),
	  "where the binary is now, or the kernel's vmlinux; its build id must match" },
	{ "source-dir", 0, "DIR", STORE(struct search_paths, source_directories),
	  "where the sources are now; may be repeated" },
	{ 0 },
};

static void *open_names(int fd, const char *path)
{
	static const struct resolver_options options = { .opener = &opener_direct };
	char *absolute = realpath(path, NULL);
	struct resolver *resolver = resolver_create(fd, absolute ? absolute : path, 0, &options);

	free(absolute);
	return resolver;
}

static bool name_address(void *resolver, uint64_t address, uint32_t level, const char **function,
			 const char **file, uint32_t *line)
{
	struct resolved resolved;

	resolver_name(resolver, address, &resolved);
	if (level >= resolved.count)
		return false;
	*function = resolved.locations[level].function;
	*file = resolved.locations[level].file;
	*line = resolved.locations[level].line;
	return true;
}

static void close_names(void *resolver)
{
	resolver_destroy(resolver);
}

const struct code_namer resolver_namer = { open_names, name_address, close_names };
