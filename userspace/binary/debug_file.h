// SPDX-License-Identifier: GPL-2.0-only
/* Finds the file that holds a binary's debug data, or NULL; never one from another build. */
#pragma once

#include "binary/elf_file.h"
#include "binary/opener.h"

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct debug_search {
	struct opener *opener;
	uint32_t pid; /* this process's root is searched before ours; 0 for none */
	/* Absolute, in our root, and searched first. Ends with NULL, or is NULL. */
	const char *const *directories;
	/* If set, the last resort. Returns a descriptor or -1. */
	int (*download)(const char *build_id, const char *path);
	/* If set, called for each file that has the right name but is from another build. */
	void (*refused)(void *context, const char *path, const char *build_id);
	void *context;
};

/* For a binary that was run as `path`: by build id, then by its debuglink unless it is NULL. */
struct elf_file *debug_file_find(const struct debug_search *search, const struct elf_file *binary,
				 const char *build_id, const char *path);
/* The file of shared debug data, as dwz makes, that the file at `path` refers to. */
struct elf_file *debug_file_find_shared(const struct debug_search *search,
					const struct elf_file *debug, const char *path);
/* The file at `path`, in the process's root or ours, if it has this build id. */
struct elf_file *debug_file_open(const struct debug_search *search, const char *build_id,
				 const char *path);

/* A descriptor for any file at that path, in the process's root or else in ours; or negative. */
int debug_file_open_path(const struct debug_search *search, const char *path);

bool debug_file_has_dwarf(const struct elf_file *file);
