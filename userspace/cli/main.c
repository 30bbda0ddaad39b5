// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/child.h"
#include "base/optional.h"
#include "cli/command.h"
#include "cli/habits.h"

extern const struct command record_command, ctl_command, report_command, top_command,
	stacks_command, list_command, trace_command, annotate_command, diff_command, info_command,
	export_command, script_command, symbolize_command, doctor_command;

/* In the order in which --help lists them. */
static const struct command *const commands[] = {
	&record_command, &ctl_command,	  &report_command,    &top_command,    &stacks_command,
	&list_command,	 &trace_command,  &annotate_command,  &diff_command,   &info_command,
	&export_command, &script_command, &symbolize_command, &doctor_command, NULL
};

static void print_help(FILE *out)
{
	fputs("Usage: ringprof COMMAND [OPTION..]\n"
	      "       ringprof --help | --version\n"
	      "\n"
	      "Shows where a whole Linux machine spends its time, with complete, named stacks.\n"
	      "Recording needs root or perf events; reading a profile needs no privilege.\n"
	      "'ringprof COMMAND --help' explains a command.\n"
	      "\n"
	      "Commands:\n",
	      out);
	for (size_t i = 0; commands[i]; i++)
		fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
	fputs("\n"
	      "Examples:\n"
	      "  sudo ringprof record -d 10    record the whole machine for ten seconds\n"
	      "  ringprof report               see where the time went\n"
	      "\n"
	      "See also:\n"
	      "  tutorial.md in the manual\n",
	      out);
}

static const struct command *find_command(const char *name)
{
	struct suggestion suggestion = { .typed = name };
	struct error error;

	for (size_t i = 0; commands[i]; i++) {
		if (!strcmp(commands[i]->name, name))
			return commands[i];
		suggestion_offer(&suggestion, commands[i]->name);
	}
	error_set(&error, "unknown %s '%s'", name[0] == '-' ? "option" : "command", name);
	if (habit_advice(name, NULL))
		error_advise(&error, "%s", habit_advice(name, NULL));
	else if (suggestion.best)
		error_advise(&error, "Did you mean 'ringprof %s'?", suggestion.best);
	else
		error_advise(&error, "See 'ringprof --help' for the commands.");
	error_print(&error);
	return NULL;
}

/* Exiting at once is safe: a recording is written as it goes, and stays readable. */
static void run_out_of_memory(void)
{
	fputs("ringprof: out of memory\nFree some memory, or work on a shorter recording.\n",
	      stderr);
	_exit(EXIT_FAILURE);
}

/*
 * A file must not get the number of a closed standard stream, or messages would go into it. What
 * stands in for one refuses reads and writes, and is closed again for the programs that we run.
 */
static void reserve_closed_streams(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/", O_PATH | O_CLOEXEC);
}

int main(int argc, char **argv)
{
	reserve_closed_streams();
	child_save_signals();
	alloc_set_failure_handler(run_out_of_memory);
	if (argc < 2) {
		print_help(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "version")) {
		puts("ringprof " RINGPROF_VERSION);
		if (*LEFT_OUT)
			puts("built without: " LEFT_OUT);
		return EXIT_SUCCESS;
	}
	bool help =
		!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help");

	if (help && argc == 2) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	const struct command *command = find_command(argv[help ? 2 : 1]);

	if (!command)
		return EXIT_USAGE;
	if (help) {
		command_print_help(command);
		return EXIT_SUCCESS;
	}
	return command_run(command, argc - 1, argv + 1);
}
