// SPDX-License-Identifier: GPL-2.0-only
/* The running kernel's functions, as /proc/kallsyms listed them at one moment. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reads the descriptor to its end. NULL if the addresses are hidden, as by kptr_restrict. */
struct kallsyms *kallsyms_create(int fd);
void kallsyms_destroy(struct kallsyms *kallsyms);

/*
 * The function at an address, and its module: NULL for the core kernel, "bpf" for a BPF program.
 * The texts last as long as the list. It has no sizes, so a BPF program loaded since can be taken
 * for an older one: read the list again before trusting such a name for a new address.
 */
bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, const char **name,
		   const char **module, uint32_t *offset);
/* The address of a function in the core kernel, or 0. Searches the whole list. */
uint64_t kallsyms_address(const struct kallsyms *kallsyms, const char *name);
