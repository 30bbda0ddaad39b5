// SPDX-License-Identifier: GPL-2.0-only
#include "cli/command.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "cli/suggest.h"
#include "profile/reader.h"

static const struct command *running;

int command_fail(const struct error *error)
{
	error_print(error);
	return EXIT_FAILURE;
}

int command_misused(const char *format, ...)
{
	struct error error;
	va_list args;

	va_start(args, format);
	vsnprintf(error.message, sizeof(error.message), format, args);
	va_end(args);
	error_advise(&error, "See 'ringprof %s --help'.", running->name);
	error_print(&error);
	return EXIT_USAGE;
}

static int reject_option(const char *word, const struct option *options)
{
	char name[64];
	struct suggestion suggestion = { .typed = name };

	if (strncmp(word, "--", 2) != 0)
		return command_misused("unknown option '-%c'", optopt);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	for (; options->name; options++)
		suggestion_offer(&suggestion, options->name);
	if (!suggestion.best)
		return command_misused("unknown option '--%s'", name);
	if (!strcmp(suggestion.best, name))
		return command_misused("option '--%s' takes no value", name);
	return command_misused("unknown option '--%s': did you mean '--%s'?", name,
			       suggestion.best);
}

int command_next_option(int argc, char **argv, const char *letters, const struct option *options,
			int *status)
{
	/* A colon, after any plus, tells a missing value from an unknown option. */
	bool in_order = letters[0] == '+';
	char spec[128];
	int before = optind;

	snprintf(spec, sizeof(spec), "%s:h%s", in_order ? "+" : "", letters + in_order);
	opterr = 0;

	int option = getopt_long(argc, argv, spec, options, NULL);
	const char *word = optind > before ? argv[optind - 1] : "";

	if (option == 'h' || (option == '?' && !strcmp(word, "--help"))) {
		fputs(running->help, stdout);
		*status = EXIT_SUCCESS;
	} else if (option == ':') {
		*status = command_misused("option '%s' needs a value", word);
	} else if (option == '?') {
		*status = reject_option(word, options);
	} else {
		return option;
	}
	return OPTION_STOP;
}

bool command_read_profiles(struct profile *profile, char **paths, int count, struct error *error)
{
	if (!count)
		return profile_read(profile, DEFAULT_PROFILE, error);
	for (int i = 0; i < count; i++)
		if (!profile_read(profile, paths[i], error))
			return false;
	return true;
}

int command_run(const struct command *command, int argc, char **argv)
{
	struct error error;

	running = command;

	int status = command->run(argc, argv);

	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
		return status;
	error_set(&error, "cannot write to standard output: %s", strerror(errno));
	error_advise(&error, "Free some space, or send the output elsewhere.");
	return command_fail(&error);
}
