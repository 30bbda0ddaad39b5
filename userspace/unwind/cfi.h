// SPDX-License-Identifier: GPL-2.0-only
/* Rules from call frame information. */
#pragma once

#include "binary/frame_table.h"
#include "unwind/rule.h"

/* The addresses that share a rule. */
struct cfi_row {
	uint64_t start, size;
};

/* Runs an entry up to an address. False if it is malformed so far. A bad row gives RULE_STOP. */
bool cfi_run(const struct frame_entry *entry, uint64_t address, unsigned word_size,
	     struct rule *rule, struct cfi_row *extent);
