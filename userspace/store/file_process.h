// SPDX-License-Identifier: GPL-2.0-only
/*
 * The reader may create no file once it runs. For --rotate and --last a small process does that for
 * it, deletes old files, and runs the --on-rotate command. It takes no name from the reader, and
 * reads no profile.
 */
#pragma once

#include <limits.h>
#include <signal.h>

#include "base/error.h"
#include "record/options.h"

struct keeper {
	int socket;
	pid_t pid;
};

/* What to do, in this order. One file is open at a time. */
enum keeper_step {
	KEEPER_DISCARD = 1,
	KEEPER_FINISH = 2,
	KEEPER_BEGIN = 4,	/* the next of the series */
	KEEPER_BEGIN_PLAIN = 8, /* the file that -o names */
};

struct kept_file {
	int fd;
	char path[PATH_MAX]; /* what it will be called when it is finished */
};

/* Commands get `mask` as their signal mask, and the priority and limits that the caller has now. */
bool keeper_start(struct keeper *keeper, const struct record_options *options, const sigset_t *mask,
		  struct error *error);
/* Waits a few seconds for commands that still run, and then leaves them to it. */
void keeper_stop(struct keeper *keeper);

/* Closes `file` if it is open, and fills it in if the steps begin one. */
bool keeper_ask(struct keeper *keeper, unsigned int steps, struct kept_file *file,
		struct error *error);
