// SPDX-License-Identifier: GPL-2.0-only
/* A process's executable mappings. A zeroed address space is empty. */
#pragma once

#include <stdbool.h>

#include "base/vec.h"

struct unwind_file; /* see unwind/unwind.h */

struct mapping {
	uint64_t start, end;
	uint64_t bias; /* an address less this is an offset in the file; 0 without a file */
	struct unwind_file *file;
};

struct address_space {
	VEC(struct mapping) mappings; /* sorted, and without overlaps */
	uint64_t version;	      /* spaces of one version have the same mappings */
	bool has_jit;		      /* executable memory without a file was mapped at some time */
	bool has_labels;	      /* the process uses the SDK, so its stacks may hold labels */
};

/* Called each time that a mapping of `file` comes (+1) or goes (-1). */
typedef void mapping_counter(void *context, struct unwind_file *file, int change);

/* The new mapping replaces whatever it overlaps. */
void address_space_insert(struct address_space *space, struct mapping mapping,
			  mapping_counter *count, void *context);
/* `copy` must be empty. */
void address_space_copy(const struct address_space *space, mapping_counter *count, void *context,
			struct address_space *copy);
void address_space_clear(struct address_space *space, mapping_counter *count, void *context);

static inline const struct mapping *address_space_find(const struct address_space *space,
						       uint64_t address)
{
	size_t at = vec_count_up_to(&space->mappings, end, address);

	if (at == space->mappings.count || space->mappings.items[at].start > address)
		return NULL;
	return &space->mappings.items[at];
}
