// SPDX-License-Identifier: GPL-2.0-only
/*
 * A section in memory, of which each page is read when it is first needed. One that is compressed,
 * in any of three ways, is then unpacked whole. What cannot be read is zeros.
 */
#pragma once

#include "binary/cursor.h"
#include "binary/elf_file.h"

/* A small or sparse file can claim sections of any size, so each read has a limit. */
#define MAX_PIECE_BYTES (UINT64_C(1) << 30)

enum compression { COMPRESSION_NONE, COMPRESSION_ZLIB, COMPRESSION_ZSTD };

/* A zeroed one is empty. */
struct lazy_section {
	const struct elf_file *file; /* set it to NULL if the file goes first */
	uint64_t offset, size;	     /* the size becomes 0 if it cannot be unpacked */
	enum compression compression;
	uint64_t packed_size;
	uint8_t *bytes; /* NULL until the first read; they never move */
	bool *has_page;
};

/* For .debug_NAME. It is empty if the section is missing or makes no sense. */
struct lazy_section lazy_section_find_debug(const struct elf_file *file, const char *name);
void lazy_section_deinit(struct lazy_section *section);

/* As many of those bytes as the section has. */
struct cursor lazy_section_read(struct lazy_section *section, uint64_t offset, uint64_t size);
/* As cursor_entry() there. One of more than `most` bytes counts as overrun. */
struct cursor lazy_section_entry(struct lazy_section *section, uint64_t offset, uint64_t most,
				 size_t *offset_size);
/* Empty if the offset is outside the section. */
const char *lazy_section_string(struct lazy_section *section, uint64_t offset);
