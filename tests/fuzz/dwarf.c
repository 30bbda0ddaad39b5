// SPDX-License-Identifier: GPL-2.0-only
/* The input is a small ELF file, whose code is named. */
#include <unistd.h>

#include "base/file.h"
#include "symbols/resolver.h"

enum { LAST_ADDRESS = 0x300 };

static int open_nothing(struct opener *opener, uint32_t pid, const char *path)
{
	(void)opener, (void)pid, (void)path;
	return -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct resolver_options options = { .search.opener = &(struct opener){ open_nothing } };
	int fd = file_from_memory(data, size);
	struct resolver *resolver = resolver_create(fd, "/input", 0, &options);
	static struct resolved names;

	for (uint64_t address = 0; resolver && address < LAST_ADDRESS; address += 3) {
		resolver_name(resolver, address, &names);
		for (uint32_t i = 0; i < names.count; i++)
			if (!*names.locations[i].function && strlen(names.locations[i].file))
				abort();
	}
	resolver_destroy(resolver);
	close(fd);
	return 0;
}
