// SPDX-License-Identifier: GPL-2.0-only
/* The instructions of what is annotated, read from the same binaries that were recorded. */
#pragma once

#include "report/heat.h"

struct disassembly {
	struct spots instructions; /* by binary and address */
	struct spots hottest;	   /* those of them that were sampled, hottest first */
	struct arena arena;
};

/*
 * `binary` says where the file is now, or is NULL. It fails if no binary can be read. If only
 * some can, it succeeds with a message in `error`. Release it whatever the result.
 */
bool disassembly_init(struct disassembly *disassembly, const struct heat *heat, const char *binary,
		      struct error *error);
void disassembly_deinit(struct disassembly *disassembly);
