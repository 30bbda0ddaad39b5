// SPDX-License-Identifier: GPL-2.0-only
/*
 * Stacks as flame graphs see them: a thread's name and then function names, whatever the addresses
 * and lines. Equal ones have one number, also when they come from different views.
 */
#pragma once

#include "profile/view.h"

/* What viewers tell apart by colour. Inlined kernel code is the kernel's. */
enum category {
	CATEGORY_OTHER,
	CATEGORY_USER,
	CATEGORY_INLINED,
	CATEGORY_KERNEL,
	CATEGORY_JIT,
	CATEGORY_LABEL,
	CATEGORY_THREAD,
	CATEGORY_COUNT
};

extern const char *const category_names[CATEGORY_COUNT];

enum category entry_category(const struct entry *entry);

/* A thread without a name gets NAME_UNKNOWN. */
const char *thread_name(const struct profile *profile, uint32_t thread);

/* One step of a path: a thread or a function. */
struct path_node {
	const char *name, *suffix;
	const char *module; /* its path; empty if there is none, or more than one */
	enum category category;
};

#define NO_NODE UINT32_MAX

/* Starts zeroed, but for its settings. The views must outlast it. */
struct paths {
	bool by_module;		    /* functions of one name are apart if their modules are */
	bool without_threads;	    /* a path is only a stack */
	bool threads_are_functions; /* as they are once they have been folded */

	VEC(struct path_node) nodes;
	struct interner sequences; /* of nodes' numbers, outermost first */
	struct interner node_keys;
};

/* Returns an array with a path's number for each of the view's events; free() it. */
uint32_t *paths_add_view(struct paths *paths, const struct view *view);
/* Each returns a node's number. Folded stacks have no threads, for which it is NO_NODE. */
uint32_t paths_add_entry(struct paths *paths, const struct view *view, uint32_t id);
uint32_t paths_add_thread(struct paths *paths, const struct profile *profile, uint32_t thread);
void paths_deinit(struct paths *paths);

static inline size_t paths_count(const struct paths *paths)
{
	return paths->sequences.entries.count;
}

static inline const uint32_t *paths_nodes(const struct paths *paths, uint32_t id, size_t *count)
{
	*count = paths->sequences.entries.items[id].size / sizeof(uint32_t);
	return paths->sequences.entries.items[id].data;
}
