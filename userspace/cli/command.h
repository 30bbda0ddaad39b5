// SPDX-License-Identifier: GPL-2.0-only
/* What the commands share. Each is one file, and one row of the table in main.c. */
#pragma once

#include <getopt.h>
#include <stdbool.h>

#include "base/error.h"
#include "profile/profile.h"

#define DEFAULT_PROFILE "profile.rprof"

enum { EXIT_USAGE = 2 };

struct command {
	const char *name;
	const char *summary;		   /* one line, for the list of commands */
	const char *help;		   /* usage, options and examples */
	int (*run)(int argc, char **argv); /* argv[0] is the command's name */
};

/* Each prints a message and returns the exit status. */
int command_fail(const struct error *error);
int command_misused(const char *format, ...) __attribute__((format(printf, 1, 2)));

enum { OPTION_END = -1, OPTION_STOP = -2 };

/*
 * getopt_long(), which also deals with -h, --help, and options that are unknown or lack a value.
 * After those it returns OPTION_STOP, and the command returns *status.
 */
int command_next_option(int argc, char **argv, const char *letters, const struct option *options,
			int *status);

/* Merges the files, or else DEFAULT_PROFILE, into a profile that the caller has initialised. */
bool command_read_profiles(struct profile *profile, char **paths, int count, struct error *error);

/* For main(): runs a command with the above speaking in its name. */
int command_run(const struct command *command, int argc, char **argv);
