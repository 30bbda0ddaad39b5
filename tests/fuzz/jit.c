// SPDX-License-Identifier: GPL-2.0-only
/* Reads the input in both formats, as a file that is written in two halves. */
#include "symbols/jit.h"

#include "input.h"

static void look_up(struct jit_names *names, uint64_t address)
{
	struct resolved resolved;

	if (jit_names_find(names, address, address, &resolved) &&
	    (resolved.count != 1 || !resolved.locations[0].function || !resolved.locations[0].file))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (enum jit_format format = 0; format < JIT_FORMAT_COUNT; format++) {
		struct jit_names *names = jit_names_create(format);

		for (size_t divisor = 2; divisor; divisor--) {
			int fd = input_file(data, size / divisor);

			while (jit_names_read(names, fd))
				;
			close(fd);
		}
		for (size_t at = 0; at + 8 <= size && at < 256; at++) {
			uint64_t address;

			memcpy(&address, data + at, sizeof(address));
			look_up(names, address);
			look_up(names, at);
		}
		jit_names_destroy(names);
	}
	return 0;
}
