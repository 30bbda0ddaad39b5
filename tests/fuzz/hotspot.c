// SPDX-License-Identifier: GPL-2.0-only
/*
 * The input is a list of changes to a small JVM's memory, stack included. They are made in two
 * halves, with walks after each, so that what was cached goes stale.
 */
#include "input.h"
#include "small_jvm.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct jvm jvm;

	jvm_start(&jvm);
	for (size_t at = 0, half = 1; half <= 2; half++) {
		for (; at + 4 <= size * half / 2; at += 4)
			memcpy(memory + (data[at] | data[at + 1] << 8) % (MEMORY_SIZE - 1),
			       data + at + 2, 2);
		for (uint64_t blob = INTERPRETER; blob <= STUB; blob += BLOB)
			walk_stack(&jvm.runtimes, blob + CODE + 256 + (size + 1) % 8);
	}
	jvm_stop(&jvm);
	return 0;
}
