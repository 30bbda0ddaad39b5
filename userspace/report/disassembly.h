// SPDX-License-Identifier: GPL-2.0-only
/* The instructions of what is annotated, read from the very binaries that were recorded. */
#pragma once

#include "report/heat.h"

/* Names that the profile lacks, as it holds only sampled addresses. Texts last until the next call.
 */
struct code_namer {
	/* For the binary behind `fd`. May return NULL. */
	void *(*open)(int fd, const char *path);
	/* The place `level` steps out from the innermost at a link-time address, if there is one.
	 */
	bool (*name)(void *names, uint64_t address, uint32_t level, const char **function,
		     const char **file, uint32_t *line);
	void (*close)(void *names);
};

struct instruction {
	uint64_t address, self, total;
	const char *text, *file;
	uint32_t line;
	bool after_gap;
};

struct disassembly {
	VEC(struct instruction) instructions; /* by binary and address */
	struct arena arena;
};

/*
 * `binary` says where the file is now, or is NULL. Fails unless some binary can be read; where
 * others cannot, `error` has a message, and otherwise none. Release it whatever the result.
 */
bool disassembly_init(struct disassembly *disassembly, const struct heat *heat, const char *binary,
		      const struct code_namer *namer, struct error *error);
void disassembly_deinit(struct disassembly *disassembly);
