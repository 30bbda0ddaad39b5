// SPDX-License-Identifier: GPL-2.0-only
/*
 * Tells apart the functions of one binary that have one name, as static ones in different files do.
 */
#pragma once

#include "profile/profile.h"

struct homonyms {
	struct map files; /* by where a function starts: its source file */
	struct map names; /* by module and name: whether several files have it */
};

void homonyms_init(struct homonyms *homonyms, const struct profile *profile);
void homonyms_deinit(struct homonyms *homonyms);

/*
 * What tells one of a frame's functions from others of its name: the end of its file's path. Or
 * NULL.
 */
const char *homonyms_file(const struct homonyms *homonyms, const struct profile *profile,
			  const struct frame *frame, size_t location);
