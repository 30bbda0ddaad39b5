// SPDX-License-Identifier: GPL-2.0-only
/*
 * The entries of .eh_frame or .debug_frame, by address. They also tell where functions begin and
 * end in stripped code. An entry that is malformed hides or spoils no other.
 */
#pragma once

#include "binary/cursor.h"
#include "binary/elf_file.h"

/* An FDE, with what its CIE says. */
struct frame_entry {
	uint64_t start, size;
	struct cursor prologue, program; /* the CIE's instructions, and its own */
	uint64_t code_factor, return_column;
	int64_t data_factor;
	uint8_t encoding; /* of addresses */
	bool is_signal, has_augmentation;
};

/* Each is NULL if the file has no such section. Only the first needs the file afterwards. */
struct frame_table *frame_table_create(const struct elf_file *file);
struct frame_table *frame_table_create_debug(const struct elf_file *file);
void frame_table_destroy(struct frame_table *table);

/* False if the table is NULL, or if no entry covers the link-time address. */
bool frame_table_find(struct frame_table *table, uint64_t address, struct frame_entry *entry);
