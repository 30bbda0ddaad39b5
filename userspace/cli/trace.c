// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/record_options.h"
#include "cli/trace_printer.h"
#include "events/syscall_table.h"
#include "record/run.h"

enum { OPTION_STACKS = 0x100, OPTION_SUMMARY, WARNINGS_SHOWN = 10 };

static void show_no_progress(void *context, const struct collector_status *status, bool naming)
{
	(void)context, (void)status, (void)naming;
}

static void show_warning(void *context, const char *text)
{
	unsigned int *warnings = context;

	if (++*warnings <= WARNINGS_SHOWN)
		warning_print("%s", text);
	else if (*warnings == WARNINGS_SHOWN + 1)
		warning_print("there are more warnings, which are not shown");
}

static void show_losses(const struct summary *summary)
{
	if (summary_lost(summary))
		warning_print("%s events were lost; use a larger --buffer, or ask for fewer",
			      text_count(summary_lost(summary)).text);
	if (summary->tallies[TALLY_SHORTENED])
		warning_print("%s stacks were shortened; use a larger --buffer",
			      text_count(summary->tallies[TALLY_SHORTENED]).text);
}

static int trace(struct record_options *options, struct trace_printer *printer)
{
	unsigned int warnings = 0;
	struct record_observer observer = { .progress = show_no_progress,
					    .warn = show_warning,
					    .context = &warnings };
	struct record_result result = { 0 };
	struct error error;

	if (!trace_printer_start(printer, &error))
		return command_fail(&error);
	options->output = printer->path.text;
	options->ignored_pid = (uint32_t)printer->pid;
	options->is_live = true;
	if (!printer->stacks)
		options->unwind = UNWIND_NONE;

	bool recorded = record_run(options, &observer, &result, &error);
	enum trace_printer_end end = trace_printer_stop(printer);

	/* Once the printer has gone, the recorder has only its closed pipe to complain of. */
	if (end != PRINTER_FINISHED)
		return end == PRINTER_FAILED ? EXIT_FAILURE : result.command_status;
	if (!recorded)
		return command_fail(&error);
	show_losses(&result.status.summary);
	return result.command_status;
}

/* Whether it is a list of system calls, as people know from strace -e and perf trace -e. */
static bool names_syscalls(const char *value)
{
	char *first = alloc_printf("%.*s", (int)strcspn(value, ","), value);
	bool exists = syscall_exists(first);

	free(first);
	return exists;
}

static int take(struct record_options *options, struct trace_printer *printer, int option)
{
	if (option == OPTION_STACKS)
		printer->stacks = true;
	else if (option == OPTION_SUMMARY)
		printer->summary = true;
	else if (option == 'o')
		printer->output = optarg;
	else if (option == 'e' && names_syscalls(optarg))
		return record_options_take(options, RECORD_OPTION_SYSCALLS, optarg);
	else
		return record_options_take(options, option, optarg);
	return 0;
}

static int complete(struct record_options *options, const struct trace_printer *printer)
{
	if (options->user && !options->command)
		return command_misused("--user needs a command to run, after --");
	if (printer->stacks && printer->summary)
		return command_misused(
			"--summary prints no events, so it does not go with --stacks");
	if (options_first_event(options) || options->counters || options->logs || options->markers)
		return 0;
	return record_options_take(options, RECORD_OPTION_SYSCALLS, NULL);
}

static int run(int argc, char **argv)
{
	static const struct option names[] = {
		{ "stacks", no_argument, NULL, OPTION_STACKS },
		{ "summary", no_argument, NULL, OPTION_SUMMARY },
		RECORD_SHARED_OPTIONS,
		{ 0 },
	};
	struct trace_printer printer = { 0 };
	struct record_options options;
	int option = 0, status = EXIT_SUCCESS;

	record_options_init(&options);
	options.frequency = 0;
	options.tables_only = true;
	while (!status &&
	       (option = command_next_option(argc, argv, "+o:d:ap:C:e:", names, &status)) >= 0)
		status = take(&options, &printer, option);
	if (option == OPTION_END) {
		options.command = optind < argc ? argv + optind : NULL;
		status = complete(&options, &printer);
		if (!status)
			status = trace(&options, &printer);
	}
	record_options_deinit(&options);
	return status;
}

const struct command trace_command = {
	.name = "trace",
	.summary = "print system calls and other events as they happen",
	.help = "Usage: ringprof trace [OPTION..] [-- COMMAND..]\n"
		"\n"
		"Prints a line for each event on standard error, without stopping any program.\n"
		"With no target it traces the whole system until Ctrl-C. With a command it\n"
		"traces that and its descendants, and exits with the command's status.\n"
		"\n" RECORD_TARGETS_HELP "\n"
		"Events (with none of these, all system calls):\n"
		"  --syscalls[=GLOB,..]    system calls, with arguments, result and duration\n"
		"  --min-duration TIME     leave out calls that are faster\n"
		"  -e, --event EVENT       as for record; or the names of system calls\n"
		"  --off-cpu[=MIN]         waits of at least MIN (100us)\n"
		"  --off-cpu-wakers        the same, with the stack of whoever ended each\n"
		"  --markers[=GLOB,..]     the markers and spans of programs that use the SDK\n"
		"  --counters              CPU use, memory, disk, network and power\n"
		"  --logs                  the kernel's and the journal's messages\n"
		"\n"
		"Options:\n"
		"  --stacks                print each event's frames\n"
		"  --summary               print only counts, errors and percentiles, at the end\n"
		"  -o, --output FILE       print to this file; - is standard output\n"
		"  -d, --duration SECONDS  stop after this long, and end the command\n"
		"  --unwind dwarf|fp|none  how to find user stacks; default dwarf\n"
		"  --stack-size SIZE       the most stack to copy: 4K to 1M, default 256K\n"
		"  --buffer SIZE           each CPU's ring: 64K to 256M\n"
		"  --symbols full|table    with inlined functions, or without (the default)\n"
		"  --source module|perf    perf has no system calls, waits or -e\n"
		"  --private               leave directories out of paths\n"
		"  --user NAME             run the command as this user\n"
		"\n"
		"Examples:\n"
		"  sudo ringprof trace -- cat /etc/motd\n"
		"  sudo ringprof trace --stacks --syscalls='open*' -p 1234\n"
		"  sudo ringprof trace --summary -d 10\n",
	.run = run,
};
