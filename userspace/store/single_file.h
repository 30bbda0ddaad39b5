// SPDX-License-Identifier: GPL-2.0-only
/* The file that a recording goes to. The previous one is untouched until the commit. */
#pragma once

#include <stdint.h>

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

/* The user who ran sudo, or else this one. */
uint32_t destination_owner(void);
/* Warns if it cannot. */
void destination_give_to_owner(int fd, const char *path);
/* Such as a pipe, /dev/null, or /dev/stdout wherever that leads. */
bool destination_is_written_in_place(const char *path);
