// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reader may create no file once it runs. For --rotate and --last a small process, called
 * ringprof-keeper, does that for it, deletes old files, and runs the --on-rotate command. It takes
 * no name from the reader, and reads no profile.
 */
#pragma once

#include <limits.h>

#include "base/child.h"
#include "base/new_file.h"
#include "store/settings.h"

/* One file is open at a time. A file that cannot be finished is discarded. */
enum file_process_step {
	FILE_PROCESS_DISCARD,
	FILE_PROCESS_FINISH,
	FILE_PROCESS_BEGIN,	  /* the next of the series */
	FILE_PROCESS_BEGIN_SPARE, /* the same, but only if --keep has room, and it goes first */
	FILE_PROCESS_BEGIN_PLAIN, /* the file that -o names */
};

struct series_file {
	int fd;
	char path[PATH_MAX]; /* what it will be called when it is finished */
};

/* Commands get the priority and limits that the caller has now. */
bool file_process_start(struct child *process, const struct store_settings *settings,
			struct error *error);
/* Instead, for a single file: FILE_PROCESS_FINISH commits it, and without that it is deleted. */
bool file_process_start_single(struct child *process, struct new_file *file, struct error *error);
/* Waits a few seconds for commands that still run, and then leaves them to it. */
void file_process_stop(struct child *process);

/* Closes `file`, and fills it in if the step begins one. Closes the socket of a dead process. */
bool file_process_ask(struct child *process, enum file_process_step step, struct series_file *file,
		      struct error *error);
