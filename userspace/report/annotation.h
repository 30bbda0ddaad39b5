// SPDX-License-Identifier: GPL-2.0-only
/* Source lines and instructions beside their shares of a function's time, or a file's. */
#pragma once

#include "report/disassembly.h"
#include "report/source_text.h"
#include "report/table.h"

struct annotation {
	const struct heat *heat;
	const struct disassembly *disassembly; /* NULL for source alone */
	struct source_texts *texts;
};

/* The hottest lines and instructions, and then the listing. */
void annotation_print(const struct annotation *annotation, const struct terminal *terminal);
void annotation_print_json(const struct annotation *annotation, FILE *out);

/* Puts the listing in an empty table, and returns its hottest row. */
size_t annotation_fill_table(const struct annotation *annotation, struct table *table);
/* What is missing or may mislead, as sentences. */
void annotation_find_warnings(const struct annotation *annotation, struct word_list *warnings);
