// SPDX-License-Identifier: GPL-2.0-only
/* Finds the SDK's labels in a copy of a stack, and puts them among its frames. */
#pragma once

#include "track/segment.h"
#include "unwind/unwind.h"

/* A label's frame, and that of the code which set it. */
struct label_site {
	uint32_t label, site;
};

/* Starts zeroed. */
struct labels {
	VEC(struct label_site) unplaced; /* until the site has its names, or the segment ends */
	VEC(struct found_label) found;
	VEC(uint32_t) native;
};

void labels_deinit(struct labels *labels);

/* Returns whether the stack has any. */
bool labels_find(struct labels *labels, const struct user_stack *stack);
/* Then puts them among the frames that unwinding it gave, with their sps. Returns the new depth. */
size_t labels_insert(struct labels *labels, struct segment *segment, struct unwind_host *host,
		     const struct address_space *space, const struct user_stack *stack,
		     uint32_t *frames_end, size_t depth);

/*
 * Notes how deep among inlined functions each label lies, once its site has names. The last call in
 * a segment must say that no more names come.
 */
void labels_place(struct labels *labels, struct profile *profile, bool more_names_come);
