// SPDX-License-Identifier: GPL-2.0-only
/* Tells a program's own frames from those of the kernel and of libraries. */
#pragma once

#include "profile/view.h"

/* How many entries lead up to the innermost outside its language's libraries. Else all of them. */
size_t own_code_depth(const struct view *view, const struct path *path);

/* For --own-code, to which every library is foreign, unless globs say what is not. */
enum owner {
	OWNER_LIBRARY = 1,
	OWNER_USER,
	OWNER_RUNTIME, /* the user's, unless the stack shows that it runs Python or Java */
};

enum owner own_code_owner(const struct view *view, uint32_t entry, const struct word_list *globs);
