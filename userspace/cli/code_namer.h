// SPDX-License-Identifier: GPL-2.0-only
/* What annotate and top need in order to show source and instructions. */
#pragma once

#include "cli/option.h"
#include "report/disassembly.h"

struct search_paths {
	const char *binary;
	struct word_list source_directories;
};

extern const struct option_row search_path_options[];

/* Gives report/ the symbol resolver, which that layer may not include. */
extern const struct code_namer resolver_namer;
