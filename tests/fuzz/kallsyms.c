// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/kallsyms.h"

#include <string.h>

#include "input.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = input_file(data, size);
	struct kallsyms *kallsyms = kallsyms_create(fd);
	const char *name, *module;
	uint32_t offset;

	close(fd);
	if (!kallsyms)
		return 0;

	uint64_t base = kallsyms_address(kallsyms, "f");

	for (uint64_t address = base; address - base < 0x2000; address += 61)
		if (kallsyms_find(kallsyms, address, &name, &module, &offset) &&
		    (!strlen(name) || offset > address))
			abort();
	kallsyms_destroy(kallsyms);
	return 0;
}
