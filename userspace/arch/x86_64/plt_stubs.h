// SPDX-License-Identifier: GPL-2.0-only
/* Code that has no symbol of its own, but that a jump ties to a name. */
#pragma once

#include "binary/symbol_table.h"

/* Both arguments must outlive it. */
struct stubs *stubs_create(const struct elf_file *file, const struct symbol_table *symbols);
void stubs_destroy(struct stubs *stubs);

/* The PLT stub at an address, under the name of its target, which lasts until the next call. */
bool stubs_find_plt(struct stubs *stubs, uint64_t address, struct symbol *symbol);
/* In a vdso: the nameless function at an address, as the exported one that only jumps to it. */
bool stubs_find_vdso_body(struct stubs *stubs, uint64_t address, struct symbol *symbol);
