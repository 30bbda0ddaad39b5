// SPDX-License-Identifier: GPL-2.0-only
/* A program may replace its code by a copy in anonymous memory, so as to get huge pages. */
#pragma once

#include "track/processes.h"

/*
 * For a mapping without a file: the mapping of a file that it overlaps or adjoins, if its bytes are
 * those that the file would have there. Otherwise NULL.
 */
const struct mapping *moved_text_find(struct processes *processes,
				      const struct tracked_process *process,
				      const struct ringprof_map *map);
