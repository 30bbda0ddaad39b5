// SPDX-License-Identifier: GPL-2.0-only
/* What the commands share. Each is one file, and one row of the table in main.c. */
#pragma once

#include "base/error.h"
#include "cli/option.h"
#include "profile/profile.h"

#define DEFAULT_PROFILE "profile.rprof"
#define FILES_HELP \
	"FILE is " DEFAULT_PROFILE " unless named, or - for standard input. Several are merged."

enum { EXIT_USAGE = 2, MAX_OPTION_GROUPS = 8, MAX_PID = 4 << 20 };

/* scripts/man-pages relies on the way in which --help lays these texts out. */
struct command {
	const char *name;
	const char *summary;	 /* one line, for the list of commands */
	const char *usage;	 /* what follows the name */
	const char *description; /* --help wraps it; a newline starts a paragraph */
	struct option_group groups[MAX_OPTION_GROUPS + 1];
	const char *notes;	 /* further sections, printed as they are; may be NULL */
	const char *exit_status; /* NULL for the usual 0, 1 and 2 */
	const char *examples;
	const char *guide; /* the page of the manual that explains its use */
	bool runs_program; /* so its own options end at the first operand */
	/* Holds the defaults, and then what the options say. It lasts until the process exits. */
	void *request;
	/* The operands end with NULL. The process exits afterwards, so it need free nothing. */
	int (*run)(void *request, char **operands, int count);
};

/* For the commands that read profiles. What -i names follows their operands. */
extern const struct option_row input_options[];

#define INPUT_GROUP                    \
	{                              \
		NULL, input_options, 0 \
	}

/* Each prints a message and returns the exit status. */
int command_fail(const struct error *error);
int command_misused(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Merges the files, or else DEFAULT_PROFILE, into a new profile, which it always initialises. */
bool command_read_profiles(struct profile *profile, char **paths, int count, struct error *error);

/* For what needs more than folded stacks have. `action` completes "cannot ..." in the error. */
bool command_require_recording(const struct profile *profile, const char *action,
			       struct error *error);

enum { OPTIONS_WANT_HELP = -1 };

/* Returns 0, OPTIONS_WANT_HELP or an exit status, and leaves optind at the first operand. */
int options_parse(const struct command *command, int argc, char **argv);

void command_print_help(const struct command *command);
/* Parses the options that follow argv[0], and runs the command. Returns the exit status. */
int command_run(const struct command *command, int argc, char **argv);
