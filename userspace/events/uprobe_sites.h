// SPDX-License-Identifier: GPL-2.0-only
/* From "PATH:FUNCTION" to the places in that file where a uprobe belongs. */
#pragma once

#include "base/error.h"
#include "base/vec.h"
#include "binary/opener.h"

struct uprobe_sites {
	int fd;
	VEC(uint64_t) offsets; /* several if the name has static functions, overloads or clones */
};

/* Call uprobe_sites_deinit() whether or not it succeeds. */
bool uprobe_sites_find(const char *target, struct opener *opener, struct uprobe_sites *sites,
		       struct error *error);
void uprobe_sites_deinit(struct uprobe_sites *sites);
