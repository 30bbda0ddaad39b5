// SPDX-License-Identifier: GPL-2.0-only
/* A section of debug data, which may be compressed in any of three ways. */
#pragma once

#include "binary/elf_file.h"

/* A small or sparse file can claim sections of any size, so each read has a limit. */
#define MAX_PIECE_BYTES (UINT64_C(1) << 30)

enum compression { COMPRESSION_NONE, COMPRESSION_ZLIB, COMPRESSION_ZSTD };

struct debug_section {
	enum compression compression;
	uint64_t offset, stored_size; /* in the file */
	uint64_t size;
};

/* For .debug_NAME. It is all zeros if the section is missing or makes no sense. */
struct debug_section debug_section_find(const struct elf_file *file, const char *name);
/* Reads all of its `size` bytes. */
bool debug_section_read(const struct elf_file *file, const struct debug_section *section,
			void *bytes);
