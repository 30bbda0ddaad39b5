// SPDX-License-Identifier: GPL-2.0-only
/* Where functions begin and end according to .eh_frame_hdr, which survives stripping. */
#pragma once

#include "binary/elf_file.h"

/* False if no function with call frame information covers the link-time address. */
bool function_bounds_find(const struct elf_file *file, uint64_t address, uint64_t *start,
			  uint64_t *size);
