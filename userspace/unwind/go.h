// SPDX-License-Identifier: GPL-2.0-only
/* Rules from Go's own function table, which unlike its CFI is never stripped. */
#pragma once

#include "binary/go_table.h"
#include "unwind/rule.h"

/* False if the table is NULL or does not cover the link-time address. */
bool go_find_rule(struct go_table *table, uint64_t address, bool interrupted, unsigned word_size,
		  struct rule *rule);
