// SPDX-License-Identifier: GPL-2.0-only
/* Works out the rule for an address from whatever its file offers. Nothing is cached here. */
#pragma once

#include "binary/debug_file.h"
#include "unwind/rule.h"

/* NULL if the file is not ELF. The descriptor and the path must outlive the finder. */
struct rule_finder *rule_finder_create(int fd, const char *path, struct debug_search search);
void rule_finder_destroy(struct rule_finder *finder);

const struct elf_file *rule_finder_file(const struct rule_finder *finder);

/* What is wanted, and what was found. */
struct rule_query {
	uint64_t address; /* link-time: an instruction if interrupted, else a return address less 1
			   */
	bool interrupted;

	uint64_t frame_address; /* the same, unless that would name a neighbour */
	bool used_descriptor;	/* or else all came from memory */
	struct rule rule;
};

void rule_finder_find(struct rule_finder *finder, struct rule_query *query);
