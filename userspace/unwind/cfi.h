// SPDX-License-Identifier: GPL-2.0-only
/* Rules from call frame information, which libdw parses. */
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

#include "binary/elf_file.h"
#include "unwind/rule.h"

/* False if `cfi` is NULL or does not cover the link-time address. A bad row gives RULE_STOP. */
bool cfi_find_rule(Dwarf_CFI *cfi, uint64_t address, unsigned word_size, struct rule *rule);

/* Whether the address is the first one that its entry covers. */
bool cfi_starts_at(Dwarf_CFI *cfi, uint64_t address);

/* A reader of .debug_frame alone, or NULL. It hides the other debug sections of the file for good.
 */
Dwarf *cfi_open_debug_frame(const struct elf_file *file);
