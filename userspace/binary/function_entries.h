// SPDX-License-Identifier: GPL-2.0-only
/* Where the functions of one name start, for putting a probe there. */
#pragma once

#include "binary/elf_file.h"

struct function_entries {
	VEC(uint64_t) addresses; /* link-time, without repeats */
	bool has_indirect; /* one is only a resolver, which picks the real function at load time */
};

typedef bool name_test(void *context, const char *symbol);

/* Adds each function in the file's symbol tables that has a name which `wanted` accepts. */
void function_entries_find(const struct elf_file *file, name_test *wanted, void *context,
			   struct function_entries *entries);
