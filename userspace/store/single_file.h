// SPDX-License-Identifier: GPL-2.0-only
/* The one file that a recording goes to. The previous one is untouched until the commit. */
#pragma once

#include <stdint.h>

#include "base/new_file.h"

/* Call new_file_deinit() after a failure too. "-" is standard output. */
bool single_file_prepare(struct new_file *file, const char *path, struct error *error);
/* Gives the file its name. One that had the name becomes NAME.old. */
bool single_file_commit(struct new_file *file, struct error *error);

/* The user who ran sudo, or else this one. */
uint32_t sudo_user(void);
/* Warns if it cannot. */
void give_to_sudo_user(int fd, const char *path);
/* True for a pipe or a device, and for /dev/stdout wherever that leads. */
bool path_is_written_in_place(const char *path);
