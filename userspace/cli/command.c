// SPDX-License-Identifier: GPL-2.0-only
#include "cli/command.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include "profile/reader.h"

enum { HELP_WIDTH = 80, HELP_COLUMN = 26 };

static const struct command *running;
static struct word_list inputs;

static int take_input(const struct option_use *use)
{
	return option_add_text(&(struct option_use){ use->row, use->value, &inputs });
}

const struct option_row input_options[] = {
	{ "input", 'i', "FILE", take_input, .help = "one more way to name a FILE, as in perf" },
	{ "stdio", 0, NULL, option_ignore, .help = "has no effect; perf needs it" },
	{ 0 },
};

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

/* Continues a line that has reached `column`, and indents the text by `indent`. */
static void print_wrapped(const char *text, int column, int indent)
{
	for (; *text; text += strspn(text, " \n")) {
		int length = (int)strcspn(text, " \n");

		if (column + 1 + length > HELP_WIDTH) {
			putchar('\n');
			column = 0;
		}
		column +=
			printf("%*s%.*s", column <= indent ? indent - column : 1, "", length, text);
		text += length;
		if (*text == '\n') {
			fputs("\n\n", stdout);
			column = 0;
		}
	}
	putchar('\n');
}

static void print_row(const struct option_row *row)
{
	int column = printf("  ");

	if (row->letter)
		column += printf("-%c%s", row->letter, row->name ? ", " : "");
	if (row->name)
		column += printf("%s%s", row->take ? "--" : "", row->name);
	if (row->argument)
		column += printf("%s%s", *row->argument == '[' ? "" : " ", row->argument);
	print_wrapped(row->help, column, HELP_COLUMN);
}

void command_print_help(const struct command *command)
{
	printf("Usage: ringprof %s%s%s\n\n", command->name, *command->usage ? " " : "",
	       command->usage);
	print_wrapped(command->description, 0, 0);
	for (const struct option_group *group = command->groups; group->rows; group++) {
		if (group->heading)
			printf("\n%s:\n", group->heading);
		for (const struct option_row *row = group->rows; row->help; row++)
			print_row(row);
	}
	if (command->notes)
		printf("\n%s", command->notes);
	puts("\nExit status:");
	print_wrapped(command->exit_status ? command->exit_status :
					     "0; 1 for a failure; 2 for bad usage.",
		      0, 2);
	printf("\nExamples:\n%s\nSee also:\n  %s in the manual\n", command->examples,
	       command->guide);
}

bool command_read_profiles(struct profile *profile, char **paths, int count, struct error *error)
{
	profile_init(profile);
	if (!count)
		return profile_read(profile, DEFAULT_PROFILE, error);
	for (int i = 0; i < count; i++)
		if (!profile_read(profile, paths[i], error))
			return false;
	return true;
}

bool command_require_recording(const struct profile *profile, const char *action,
			       struct error *error)
{
	vec_for_each(origin, &profile->origins) {
		if (strcmp(profile_string(profile, origin->source), SOURCE_FOLDED) != 0)
			continue;
		error_set(error, "cannot %s: folded stacks have only names and counts", action);
		return error_advise(error,
				    "Name only files that 'ringprof record' wrote, or see "
				    "them with a plain 'ringprof report' or 'ringprof diff'.");
	}
	return true;
}

int command_run(const struct command *command, int argc, char **argv)
{
	struct error error;

	running = command;

	int status = options_parse(command, argc, argv);

	if (status == OPTIONS_WANT_HELP) {
		command_print_help(command);
		status = EXIT_SUCCESS;
	} else if (!status) {
		static struct word_list operands;

		vec_append(&operands, argv + optind, (size_t)(argc - optind));
		vec_append(&operands, inputs.items, inputs.count);
		vec_push(&operands, NULL);
		status = command->run(command->request, operands.items, (int)operands.count - 1);
	}
	if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE)
		return status;
	error_set(&error, "cannot write to standard output: %s", strerror(errno));
	error_advise(&error, "Free some space, or send the output elsewhere.");
	return command_fail(&error);
}
