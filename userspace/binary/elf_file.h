// SPDX-License-Identifier: GPL-2.0-only
/*
 * An ELF file, 32- or 64-bit. It is untrusted and may shrink, and other threads may use the same
 * descriptor, so it is only ever read with pread(). An elf_file itself belongs to one thread.
 */
#pragma once

#include <gelf.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/vec.h"

enum { BUILD_ID_MAX_BYTES = 64 };

struct elf_section {
	const char *name;
	uint64_t address, offset, size, flags;
	uint32_t type, link;
};

/* Read the fields; do not change them. */
struct elf_file {
	Elf *elf;
	int fd;
	char *path; /* where a search for debug files found it, or NULL */
	bool owns_fd;
	bool is_32bit;
	uint64_t size, inode, mtime, entry;
	uint64_t plt_start, plt_end;		   /* around all PLTs */
	char build_id[2 * BUILD_ID_MAX_BYTES + 1]; /* hexadecimal; empty if there is none */
	VEC(GElf_Phdr) segments;
	GElf_Phdr code;			  /* the first executable segment, or zeros */
	VEC(struct elf_section) sections; /* by their index in the file */
};

/* While it is not allowed, no file counts as ELF. Call it while the process has one thread. */
void elf_file_allow_parsing(bool allowed);

/* The descriptor stays the caller's and must stay open. NULL if the file is not ELF. */
struct elf_file *elf_file_create(int fd);
/* The same, but takes over the descriptor, also on failure. A negative one gives NULL. */
struct elf_file *elf_file_adopt(int fd);
void elf_file_destroy(struct elf_file *file);

/* Lets go of the descriptor, so that nothing can be read. The file may be NULL. */
void elf_file_close(struct elf_file *file);
/* Gives it a descriptor again, on the terms of the first. Of its own, it takes only the same file.
 */
bool elf_file_reopen(struct elf_file *file, int fd);

/* From an offset in the file to a link-time address. False outside the loaded segments. */
bool elf_file_address_of(const struct elf_file *file, uint64_t offset, uint64_t *address);
/* The reverse. Returns how many bytes the segment has from there on, or 0. */
uint64_t elf_file_offset_of(const struct elf_file *file, uint64_t address, uint64_t *offset);

/* The first segment of a type, such as PT_GNU_EH_FRAME, or NULL. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
/* Only a section that has contents in this file. */
const struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
/* The loaded section that holds the address, or NULL. */
const struct elf_section *elf_file_section_at(const struct elf_file *file, uint64_t address);
/* Whether the section headers place code there. Debug data for discarded code points elsewhere. */
bool elf_file_has_code_at(const struct elf_file *file, uint64_t address);
/* Whether the program headers place variables there. */
bool elf_file_has_data_at(const struct elf_file *file, uint64_t address);
/* The link-time address of the first segment of code, less its offset in the file. */
uint64_t elf_file_code_shift(const struct elf_file *file);
/* Whether the section headers place the address in a PLT. */
bool elf_file_in_plt(const struct elf_file *file, uint64_t address);
/* The first value of a tag in the dynamic segment, or 0. */
uint64_t elf_file_dynamic_value(const struct elf_file *file, int64_t tag);

/* Reads up to `size` bytes at a link-time address, within one segment. Returns how many. */
size_t elf_file_read(const struct elf_file *file, uint64_t address, void *buffer, size_t size);
/* Reads exactly `size` bytes at an offset. */
bool elf_file_read_offset(const struct elf_file *file, uint64_t offset, void *buffer, size_t size);
/* The same into new memory, followed by a zero byte; free() it. NULL if they are not all there. */
void *elf_file_load(const struct elf_file *file, uint64_t offset, uint64_t size);

/* Writes it as in struct elf_file, if the notes have one. */
void elf_notes_find_build_id(const char *notes, size_t size, size_t alignment, char *build_id);
