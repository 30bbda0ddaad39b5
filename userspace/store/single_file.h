// SPDX-License-Identifier: GPL-2.0-only
/* The file that a recording goes to. The previous one is untouched until the commit. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct single_file {
	int fd;
	const char *name; /* for messages */
	char *temporary;  /* NULL once committed, or for a device or a pipe */
};

bool single_file_prepare(struct single_file *single, const char *path, struct error *error);
/* Gives the file its name. One that had the name becomes NAME.old. */
bool single_file_commit(struct single_file *single, struct error *error);
/* Some filesystems report a failed write only now. */
bool single_file_close(struct single_file *single, struct error *error);
void single_file_deinit(struct single_file *single);

/* The user who ran sudo, or else this one. */
uint32_t sudo_user(void);
/* Warns if it cannot. */
void give_to_sudo_user(int fd, const char *path);
/* Such as a pipe, /dev/null, or /dev/stdout wherever that leads. */
bool path_is_written_in_place(const char *path);
