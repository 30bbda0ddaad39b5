// SPDX-License-Identifier: GPL-2.0-only
#include "base/text.h"
#include "cli/record_options.h"
#include "cli/trace_printer.h"
#include "events/syscall_table.h"

struct request {
	struct record_options options;
	struct trace_printer printer;
};

static void show_losses(const struct summary *summary)
{
	if (tallies_lost(summary->tallies))
		warning_print("%s events were lost; use a larger --buffer, or ask for fewer",
			      text_count(tallies_lost(summary->tallies)).text);
	if (summary->tallies[TALLY_SHORTENED])
		warning_print("%s stacks were shortened; use a larger --buffer",
			      text_count(summary->tallies[TALLY_SHORTENED]).text);
}

static int trace(struct record_options *options, struct trace_printer *printer)
{
	unsigned int warnings = 0;
	struct record_observer observer = { .warn = show_counted_warning, .context = &warnings };
	struct record_result result = { 0 };
	struct error error;

	if (!trace_printer_start(printer, &error))
		return command_fail(&error);
	options->store.output = printer->path.text;
	options->ignored_pid = (uint32_t)printer->child.pid;
	options->collect.is_live = true;
	if (!printer->stacks)
		options->source.unwind = UNWIND_NONE;

	bool recorded = record_run(options, &observer, &result, &error);
	enum trace_printer_end end = trace_printer_stop(printer);

	/* If the printer ended first, the recorder's error is only that its pipe was closed. */
	if (end != PRINTER_FINISHED)
		return end == PRINTER_FAILED ? EXIT_FAILURE : result.command_status;
	if (!recorded)
		return command_fail(&error);
	show_losses(&result.status.summary);
	return result.command_status;
}

/* Takes a list of system calls too, as people know from strace -e and perf trace -e. */
static int take_events(const struct option_use *use)
{
	char *first = alloc_printf("%.*s", (int)strcspn(use->value, ","), use->value);
	bool is_syscall = syscall_exists(first);

	free(first);
	return is_syscall ? option_add_syscalls(use) : option_add_events(use);
}

static const struct option_row own_events[] = {
	{ "event", 'e', "EVENT", take_events,
	  .help = "as for record; or the names of system calls" },
	{ 0 },
};

static const struct option_row printer_options[] = {
	{ "stacks", 0, NULL, STORE(struct trace_printer, stacks), "print each event's frames" },
	{ "summary", 0, NULL, STORE(struct trace_printer, summary),
	  "print only counts, errors, total time and percentiles, at the end" },
	{ "output", 'o', "FILE", STORE(struct trace_printer, output),
	  "print to this file; - is standard output" },
	{ 0 },
};

static int run(void *context, char **operands, int count)
{
	struct request *request = context;
	struct record_options *options = &request->options;
	int status = record_options_complete(options, count ? operands : NULL);

	if (status)
		return status;
	if (request->printer.stacks && request->printer.summary)
		return command_misused(
			"--summary prints no events, so it does not go with --stacks");
	if (!event_settings_want_any(&options->collect.events) && !options->collect.sdk.markers)
		vec_push(&options->collect.events.syscalls, alloc_string("*"));
	return trace(options, &request->printer);
}

const struct command trace_command = {
	.name = "trace",
	.summary = "print system calls and other events as they happen",
	.usage = "[OPTION..] [-- COMMAND..]",
	.description = "Prints a line for each event on standard error, without stopping any "
		       "program. With no target it traces the whole system until Ctrl-C. With a "
		       "command it traces that and its descendants.",
	.groups = { { "Targets", target_options, offsetof(struct request, options) },
		    { "Events (with none of these, all system calls)", event_options,
		      offsetof(struct request, options) },
		    { NULL, own_events, offsetof(struct request, options) },
		    { "Options", printer_options, offsetof(struct request, printer) },
		    { NULL, sampling_options, offsetof(struct request, options) },
		    { NULL, symbols_option, offsetof(struct request, options) } },
	.exit_status = RECORD_EXIT_STATUS,
	.examples = "  sudo ringprof trace -- cat /etc/motd\n"
		    "  sudo ringprof trace --stacks --syscalls='open*' -p 1234\n"
		    "  sudo ringprof trace --summary -d 10\n",
	.guide = "syscalls.md",
	.runs_program = true,
	.request = &(struct request){ .options = { .collect.segment.tables_only = true,
						   .collect.events.min_wait = DEFAULT_MIN_WAIT } },
	.run = run,
};
