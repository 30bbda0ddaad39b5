// SPDX-License-Identifier: GPL-2.0-only
/* Works out the rule for an address from whatever its file offers. */
#pragma once

#include "binary/debug_file.h"
#include "unwind/go.h"

/* NULL if the file is not ELF. The descriptor and the path must outlive the finder. */
struct rule_finder *rule_finder_create(int fd, const char *path, struct debug_search search);
void rule_finder_destroy(struct rule_finder *finder);

/* After the first, nothing can be found until the second gives it the same file again. */
void rule_finder_close(struct rule_finder *finder);
void rule_finder_reopen(struct rule_finder *finder, int fd, const char *path, uint32_t pid);

const struct elf_file *rule_finder_file(const struct rule_finder *finder);

/* Where the function at a link-time address begins. 0 if unknown, as in a function's cold part. */
uint64_t rule_finder_function(const struct rule_finder *finder, uint64_t address);

/* The caller fills in the first two fields, and rule_finder_find() the rest. */
struct rule_query {
	/* At link time: an instruction's if interrupted, or else a return address less 1. */
	uint64_t address;
	bool interrupted;

	uint64_t frame_address; /* `address`, moved by a byte if that lies in another function */
	/* If set, room for what the caller calls the rule, shared with other addresses; at first 0.
	 */
	uint32_t *number;
	struct rule rule;
};

/* It reads the file: check afterwards that this has not changed. */
void rule_finder_find(struct rule_finder *finder, struct rule_query *query);

/*
 * For the return address at an offset in the file. Answers are kept, as a stack has many such
 * words.
 */
bool rule_finder_go_call(struct rule_finder *finder, uint64_t offset, struct go_call *call);
