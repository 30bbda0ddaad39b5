// SPDX-License-Identifier: GPL-2.0-only
#include "binary/function_bounds.h"

/* The start of .eh_frame_hdr as every linker writes it: version 1, with 32-bit fields. */
static const uint8_t usual_encodings[] = { 1, 0x1b, 0x03, 0x3b };

struct header {
	uint8_t encodings[sizeof(usual_encodings)];
	uint32_t frames, count;
};

struct row {
	int32_t start, fde; /* from the header */
};

struct fde {
	uint32_t length, cie, start, size;
};

bool function_bounds_find(const struct elf_file *file, uint64_t address, uint64_t *start,
			  uint64_t *size)
{
	const GElf_Phdr *index = elf_file_segment(file, PT_GNU_EH_FRAME);
	struct fde fde;
	struct header header;
	struct row row, found = { 0 };

	if (!index || !elf_file_read_offset(file, index->p_offset, &header, sizeof(header)) ||
	    memcmp(header.encodings, usual_encodings, sizeof(usual_encodings)) != 0)
		return false;
	for (uint64_t low = 0, high = header.count; low < high;) {
		uint64_t middle = (low + high) / 2;

		if (!elf_file_read_offset(file,
					  index->p_offset + sizeof(header) + middle * sizeof(row),
					  &row, sizeof(row)))
			return false;
		if (index->p_vaddr + (uint64_t)row.start <= address) {
			found = row;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	if (!found.fde || elf_file_read(file, index->p_vaddr + (uint64_t)found.fde, &fde,
					sizeof(fde)) != sizeof(fde))
		return false;
	*start = index->p_vaddr + (uint64_t)found.start;
	*size = fde.size;
	return address - *start < *size;
}
