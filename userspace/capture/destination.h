// SPDX-License-Identifier: GPL-2.0-only
/* The file that a recording goes to. The previous one is untouched until the commit. */
#pragma once

#include "base/error.h"

struct destination {
	int fd;
	const char *name; /* for messages */
	char *temporary;  /* NULL once committed, or for a device or a pipe */
};

bool destination_prepare(struct destination *destination, const char *path, struct error *error);
/* Gives the file its name. One that had the name becomes NAME.old. */
bool destination_commit(struct destination *destination, struct error *error);
/* Some filesystems report a failed write only now. */
bool destination_close(struct destination *destination, struct error *error);
void destination_deinit(struct destination *destination);
