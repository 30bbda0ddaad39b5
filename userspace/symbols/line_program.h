// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include "binary/elf_file.h"

/*
 * A linker leaves the lines of code that it has discarded at address 0, and those of a function
 * that it has folded at the address of the one that stays. libdw would sort them in among the true
 * ones. This moves them to where no code is. The program starts with its length.
 */
void line_program_drop_dead(uint8_t *program, size_t size, const struct elf_file *file);
