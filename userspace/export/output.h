// SPDX-License-Identifier: GPL-2.0-only
/*
 * A file that takes the place of what is at its path only once it is whole. Devices, pipes and
 * "-", which is standard output, are written directly.
 */
#pragma once

#include <stdio.h>

#include "base/new_file.h"

struct output {
	FILE *stream;
	char *name;	      /* as the user gave it */
	struct new_file file; /* its path is NULL if the stream is written directly */
};

/* Call output_deinit() even if this fails. */
bool output_init(struct output *output, const char *path, struct error *error);
/* Throws away what was not committed. */
void output_deinit(struct output *output);

/* Fails if any write so far has. */
bool output_flush(struct output *output, struct error *error);
bool output_commit(struct output *output, struct error *error);
