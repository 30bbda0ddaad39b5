// SPDX-License-Identifier: GPL-2.0-only
/* A file that is written under a temporary name, and takes its real one when it is committed. */
#pragma once

#include "base/error.h"

struct new_file {
	int fd;		 /* -1 once closed */
	char *path;	 /* its real name */
	char *temporary; /* NULL once committed, and for a file that is written in place */
};

#define NO_NEW_FILE ((struct new_file){ .fd = -1 })

/*
 * The file has mode 0600. It is hidden beside its path, or has that path with `suffix` added, if
 * there is one. Call new_file_deinit() after a failure too; errno then has the cause.
 */
bool new_file_create(struct new_file *file, const char *path, const char *suffix,
		     struct error *error);
/* Deletes a file that was not committed. */
void new_file_deinit(struct new_file *file);

/* These may come in either order. Some filesystems report a failed write only at the close. */
bool new_file_commit(struct new_file *file, struct error *error);
bool new_file_close(struct new_file *file, struct error *error);

/* Fills in the error for any write that has failed with errno, and returns false. */
bool error_cannot_write(struct error *error, const char *path);
