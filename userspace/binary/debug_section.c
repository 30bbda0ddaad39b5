// SPDX-License-Identifier: GPL-2.0-only
#include "binary/debug_section.h"

#include <libdeflate.h>
#include <zstd.h>

#include "base/text.h"

enum { COMPRESSED_BY_ZSTD = 2 };

#define MAX_SECTION_BYTES (UINT64_C(1) << 36)

struct debug_section debug_section_find(const struct elf_file *file, const char *name)
{
	const struct elf_section *stored =
		elf_file_section(file, text_format(".debug_%s", name).text);
	uint8_t header[sizeof(Elf64_Chdr)] = { 0 };
	struct debug_section section = { 0 };
	bool is_old_style = !stored;
	size_t header_size = 0;

	if (!stored && !(stored = elf_file_section(file, text_format(".zdebug_%s", name).text)))
		return section;
	if (is_old_style) { /* "ZLIB" and a big-endian size */
		header_size = 12;
		elf_file_read_offset(file, stored->offset, header, header_size);
		memcpy(&section.size, header + 4, sizeof(section.size));
		section.size = be64toh(section.size);
		section.compression = COMPRESSION_ZLIB;
	} else if (stored->flags & SHF_COMPRESSED) {
		size_t word = file->is_32bit ? 4 : 8; /* a type, a size and an alignment */

		header_size = 3 * word;
		elf_file_read_offset(file, stored->offset, header, header_size);
		memcpy(&section.size, header + word, word);
		section.compression =
			header[0] == COMPRESSED_BY_ZSTD ? COMPRESSION_ZSTD : COMPRESSION_ZLIB;
	} else {
		section.size = stored->size;
	}
	if (stored->size <= header_size || stored->size > file->size ||
	    section.size > (section.compression ? MAX_PIECE_BYTES : MAX_SECTION_BYTES))
		return (struct debug_section){ 0 };
	section.offset = stored->offset + header_size;
	section.stored_size = stored->size - header_size;
	return section;
}

static bool inflate_section(const uint8_t *packed, const struct debug_section *section, void *bytes)
{
	struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
	bool whole = inflater && !libdeflate_zlib_decompress(inflater, packed, section->stored_size,
							     bytes, section->size, NULL);

	libdeflate_free_decompressor(inflater);
	return whole;
}

bool debug_section_read(const struct elf_file *file, const struct debug_section *section,
			void *bytes)
{
	if (section->compression == COMPRESSION_NONE)
		return elf_file_read_offset(file, section->offset, bytes, section->size);

	uint8_t *packed = elf_file_load(file, section->offset, section->stored_size);
	bool whole = packed && (section->compression == COMPRESSION_ZSTD ?
					ZSTD_decompress(bytes, section->size, packed,
							section->stored_size) == section->size :
					inflate_section(packed, section, bytes));

	free(packed);
	return whole;
}
