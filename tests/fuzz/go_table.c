// SPDX-License-Identifier: GPL-2.0-only
/* The input is the body of a Go table, behind a header that lets every part of it be reached. */
#include "binary/go_table.h"

#include "input.h"

enum { BASE = 0x1000, TEXT = 0x100 };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 8)
		return 0;

	/* The magic, the counts, the text, and where each of the five parts starts. */
	uint64_t header[9] = { UINT64_C(0x08010000fffffff0) | (data[0] & 1), data[1] % 8 + 1, 1,
			       TEXT, sizeof(header) };
	/* The runtime's description of the module, which leads to inlined calls. */
	uint64_t module[41] = { BASE, BASE + sizeof(header), [38] = BASE, [40] = BASE };
	struct bytes bytes = { 0 };

	for (int i = 5; i < 9; i++)
		header[i] = header[i - 1] + data[i - 3];
	vec_append(&bytes, header, sizeof(header));
	vec_append(&bytes, data + 8, size - 8);
	vec_extend(&bytes, (bytes.count + 7) / 8 * 8);
	vec_append(&bytes, module, sizeof(module));

	GElf_Phdr segment = { PT_LOAD, PF_W, 0, BASE, .p_filesz = bytes.count };
	struct elf_section section = { ".gopclntab", BASE, .size = bytes.count };
	struct elf_file file = { .fd = input_file(bytes.items, bytes.count),
				 .size = bytes.count,
				 .segments = { &segment, 1, 1 },
				 .sections = { &section, 1, 1 } };
	struct go_table *table = go_table_create(&file);

	for (uint64_t address = TEXT; table && address < TEXT + 64; address += 5) {
		struct go_function function;
		struct source_location locations[4];
		uint32_t frame_size;

		if (!go_table_find(table, address, &function))
			continue;
		go_table_frame_size(table, &function, address, &frame_size);

		size_t count = go_table_locations(table, &function, address, locations, 4);

		if (count > 4 ||
		    (count && strcmp(locations[count - 1].function, function.name) != 0))
			abort();
	}
	go_table_destroy(table);
	close(file.fd);
	vec_free(&bytes);
	return 0;
}
