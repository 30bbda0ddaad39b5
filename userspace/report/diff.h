// SPDX-License-Identifier: GPL-2.0-only
/* Shows a comparison that has been judged. */
#pragma once

#include "profile/comparison.h"
#include "report/terminal.h"

struct diff {
	const struct comparison *comparison;
	const struct word_list *warnings; /* about the recordings */
	struct terminal terminal;
	size_t limit;
	double min_percent;
};

void diff_print(const struct diff *diff);
void diff_print_json(const struct diff *diff);
