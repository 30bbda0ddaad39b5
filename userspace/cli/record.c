// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/record_always.h"
#include "cli/record_options.h"
#include "record/run.h"

#define REDRAW_INTERVAL (250 * NS_PER_MS)
enum { WARNINGS_SHOWN = 10 };

/* The status line, on standard error. */
struct display {
	bool is_terminal, is_drawn;
	uint64_t drawn_at, naming_since;
	unsigned int warnings;
};

/* "1,234 samples, 99.8% complete stacks, 0 lost, 56.7 KiB" */
static void describe(const struct collector_status *status, char *text, size_t size)
{
	const struct summary *summary = &status->summary;
	uint64_t user_stacks = summary_user_stacks(summary);
	char events[48] = "", complete[48] = "", shortened[64] = "", throttled[64] = "";

	if (summary->events > summary->samples)
		snprintf(events, sizeof(events), " %s other events,",
			 text_count(summary->events - summary->samples).text);
	/* Rounded down, so that 100% means all. */
	if (user_stacks)
		snprintf(complete, sizeof(complete), " %.1f%% complete stacks,",
			 floor(1000.0 * (double)summary->ends[STACK_END_COMPLETE] /
			       (double)user_stacks) /
				 10);
	if (summary->tallies[TALLY_SHORTENED])
		snprintf(shortened, sizeof(shortened), " %s shortened,",
			 text_count(summary->tallies[TALLY_SHORTENED]).text);
	if (summary->tallies[TALLY_THROTTLED])
		snprintf(throttled, sizeof(throttled), " rate lowered at times,");
	snprintf(text, size, "%s samples,%s%s %s lost,%s%s %s", text_count(summary->samples).text,
		 events, complete, text_count(summary_lost(summary)).text, shortened, throttled,
		 text_size(status->bytes).text);
}

static void erase(struct display *display)
{
	if (display->is_drawn)
		fputs("\r\033[K", stderr);
	display->is_drawn = false;
}

static void show_progress(void *context, const struct collector_status *status, bool naming)
{
	struct display *display = context;
	struct winsize window = { 0 };
	char figures[256], line[320];

	if (!display->is_terminal && !naming)
		return;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (naming && !display->naming_since)
		display->naming_since = now;
	if (now - display->drawn_at < REDRAW_INTERVAL ||
	    (naming && now - display->naming_since < NS_PER_S))
		return;
	describe(status, figures, sizeof(figures));
	if (naming)
		snprintf(line, sizeof(line),
			 "ringprof: naming, %s addresses to go (Ctrl-C skips them)",
			 text_count(status->unnamed).text);
	else
		snprintf(line, sizeof(line), "recording %.0f s: %s",
			 (double)status->elapsed / NS_PER_S, figures);

	if (display->is_terminal) {
		/* The cursor goes back to the start, so that the command's output overwrites the
		 * line. */
		ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
		fprintf(stderr, "\r%.*s\033[K\r", window.ws_col ? window.ws_col - 1 : 79, line);
		display->is_drawn = true;
	} else if (!display->drawn_at) {
		fprintf(stderr, "%s\n", line);
	}
	display->drawn_at = now;
}

static void show_warning(void *context, const char *text)
{
	struct display *display = context;

	erase(display);
	if (display->warnings++ < WARNINGS_SHOWN)
		warning_print("%s", text);
	else if (display->warnings == WARNINGS_SHOWN + 1)
		warning_print("there are more warnings; 'ringprof info' lists them");
}

static void show_dump(void *context, const char *path, const char *cause)
{
	erase(context);
	fprintf(stderr, "ringprof: wrote %s, for %s\n", path, cause);
}

static void show_result(const struct record_options *options, const struct record_result *result)
{
	const char *file = result->files ? result->last_path : options->output;
	bool is_plain = !file[strcspn(file, " \t\"$&()*;<>?[\\`|#~!")];
	const char *quote = is_plain ? "" : "'";
	char figures[256];

	describe(&result->status, figures, sizeof(figures));
	if (result->files)
		fprintf(stderr, "ringprof: %s recorded in all; wrote %u %s %s%s%s\n", figures,
			result->files, result->files == 1 ? "file," : "files, the last", quote,
			file, quote);
	else if (!strcmp(file, "-"))
		fprintf(stderr, "ringprof: %s\n", figures);
	else if (!strcmp(file, DEFAULT_PROFILE))
		fprintf(stderr, "ringprof: %s in %s; next: ringprof report\n", figures, file);
	else
		fprintf(stderr, "ringprof: %s; next: ringprof report %s%s%s\n", figures, quote,
			file, quote);
}

static int record(const struct record_options *options)
{
	const char *terminal = getenv("TERM");
	struct display display = { .is_terminal = isatty(STDERR_FILENO) &&
						  (!terminal || strcmp(terminal, "dumb") != 0) };
	struct record_observer observer = { show_progress, show_warning, &display, show_dump };
	struct record_result result;
	struct error error;
	bool recorded = record_run(options, &observer, &result, &error);

	erase(&display);
	if (!recorded)
		return command_fail(&error);
	show_result(options, &result);
	return result.command_status;
}

static int run(int argc, char **argv)
{
	static const struct option names[] = {
		RECORD_SHARED_OPTIONS,
		{ "frequency", required_argument, NULL, 'F' },
		{ "last", required_argument, NULL, ALWAYS_OPTION_LAST },
		{ "stall", required_argument, NULL, ALWAYS_OPTION_STALL },
		{ "rotate", required_argument, NULL, ALWAYS_OPTION_ROTATE },
		{ "keep", required_argument, NULL, ALWAYS_OPTION_KEEP },
		{ "on-rotate", required_argument, NULL, ALWAYS_OPTION_ON_ROTATE },
		{ "paused", no_argument, NULL, ALWAYS_OPTION_PAUSED },
		{ "tag", required_argument, NULL, ALWAYS_OPTION_TAG },
		{ "calls", no_argument, NULL, RECORD_OPTION_CALLS },
		{ "max-depth", required_argument, NULL, RECORD_OPTION_MAX_DEPTH },
		{ 0 },
	};
	struct record_options options;
	int option = 0, status = EXIT_SUCCESS;

	record_options_init(&options);
	while (!status &&
	       (option = command_next_option(argc, argv, "+o:F:d:ap:C:e:", names, &status)) >= 0)
		status = option >= ALWAYS_OPTION_FIRST && option < ALWAYS_OPTION_END ?
				 record_always_take(&options, option, optarg) :
				 record_options_take(&options, option, optarg);
	if (option == OPTION_END && !(status = record_always_complete(&options))) {
		options.command = optind < argc ? argv + optind : NULL;
		if (options.user && !options.command)
			status = command_misused("--user needs a command to run, after --");
		else if (options.calls && !options.command)
			status = command_misused("--calls needs a command to run, after --");
		else if (options.max_depth && !options.calls)
			status = command_misused("--max-depth needs --calls");
		else
			status = record(&options);
	}
	record_options_deinit(&options);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "sample the machine, or a command, into a profile",
	.help = "Usage: ringprof record [OPTION..] [-- COMMAND..]\n"
		"\n"
		"Samples kernel and user stacks, and writes a profile that reads on any machine.\n"
		"With no target it records the whole system until Ctrl-C. With a command it\n"
		"records that and its descendants, and exits with the command's status.\n"
		"\n" RECORD_TARGETS_HELP "\n"
		"Events, each with its stack (-F 0 leaves only these):\n"
		"  --off-cpu[=MIN]         waits; those under MIN (100us) are only summed\n"
		"  --off-cpu-wakers        the same, with the stack of whoever ended each\n"
		"  --syscalls[=GLOB,..]    system calls, with arguments, result and duration\n"
		"  --min-duration TIME     leave out calls that are faster\n"
		"  -e, --event EVENT       GROUP:NAME, kprobe:FUNCTION, uprobe:PATH:FUNCTION or a\n"
		"                          counter (see 'ringprof list'); may be repeated, and may\n"
		"                          end with options, as in /unwind=fp,period=100/\n"
		"\n"
		"Timelines:\n"
		"  --counters              CPU use and frequency, memory, disk, network and power\n"
		"  --logs                  the kernel's and the journal's messages, as markers\n"
		"  --markers[=GLOB,..]     the markers, spans and counters of <ringprof/sdk.h>\n"
		"  --calls                 each call in a command built with -finstrument-functions\n"
		"  --max-depth N           only the outermost N levels of those calls\n"
		"\n"
		"Options:\n"
		"  -o, --output FILE       default " DEFAULT_PROFILE
		"; the last one becomes FILE.old\n"
		"  -F, --frequency HZ      samples a second on each CPU: 0 to 20000, default 1000\n"
		"  -d, --duration SECONDS  stop after this long, and end the command\n"
		"  --unwind dwarf|fp|none  how to find user stacks; default dwarf\n"
		"  --stack-size SIZE       the most stack to copy: 4K to 1M, default 256K\n"
		"  --buffer SIZE           each CPU's ring: 64K to 256M, default 4M\n"
		"  --symbols full|table    lines and inlines (the default), or symbol tables only\n"
		"  --source module|perf    default: the module, and perf where that cannot be had\n"
		"  --private               leave out command lines, host name and directory names\n"
		"  --user NAME             run the command as this user\n"
		"\n"
		"Leaving it running (see also 'ringprof ctl'):\n"
		"  --last SECONDS          keep only this much, in memory; write it on SIGUSR2, on\n"
		"                          'ctl dump' or when the program asks, and to FILE at exit\n"
		"  --stall MS              also when a heartbeat or a selected system call is slower\n"
		"  --rotate SECONDS        write one file a period, named FILE with the time added\n"
		"  --keep N                delete all but the newest N such files, or dumps\n"
		"  --on-rotate COMMAND     run this with each finished file's name as an argument\n"
		"  --paused                record nothing until 'ctl resume'\n"
		"  --tag KEY=VALUE         a pprof label, and a key for reports; may be repeated\n"
		"\n"
		"Examples:\n"
		"  sudo ringprof record -d 10\n"
		"  sudo ringprof record --user \"$USER\" -- make -j8\n"
		"  sudo ringprof record -p \"$(pgrep -d, nginx)\" -d 30 -o nginx.rprof\n"
		"  sudo ringprof record -F 19 --rotate 60 --keep 1440 --tag role=web\n",
	.run = run,
};
