// SPDX-License-Identifier: GPL-2.0-only
#include <math.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/record_options.h"

#define REDRAW_INTERVAL (250 * NS_PER_MS)

/* The status line, on standard error. */
struct display {
	bool is_terminal, is_drawn, is_quiet;
	uint64_t drawn_at, naming_since;
	unsigned int warnings;
};

/* "1,234 samples, 99.8% complete stacks, 0 lost, 56.7 KiB" */
static void describe(const struct collector_status *status, char *text, size_t size)
{
	const struct summary *summary = &status->summary;
	uint64_t user_stacks = summary_user_stacks(summary);
	char events[48] = "", complete[48] = "", shortened[64] = "";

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
	snprintf(text, size, "%s samples,%s%s %s lost,%s%s %s", text_count(summary->samples).text,
		 events, complete, text_count(tallies_lost(summary->tallies)).text, shortened,
		 summary->tallies[TALLY_THROTTLED] ? " rate lowered at times," : "",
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

	if (display->is_quiet || (!display->is_terminal && !naming))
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
		/* The cursor returns to the start, so that the command's output overwrites this. */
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
	struct display *display = context;

	erase(display);
	if (!display->is_quiet)
		fprintf(stderr, "ringprof: wrote %s, for %s\n", path, cause);
}

static void show_result(const struct record_options *options, const struct record_result *result)
{
	const char *file = result->files ? result->last_path : options->store.output;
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
						  (!terminal || strcmp(terminal, "dumb") != 0),
				   .is_quiet = options->source.is_quiet };
	struct record_observer observer = { show_progress, show_warning, &display, show_dump };
	struct record_result result;
	struct error error;
	bool recorded = record_run(options, &observer, &result, &error);
	const uint64_t *tallies = result.status.summary.tallies;

	erase(&display);
	if (!recorded)
		return command_fail(&error);
	if (!display.is_quiet || tallies_lost(tallies) || tallies[TALLY_SHORTENED])
		show_result(options, &result);
	return result.command_status;
}

static int take_output(const struct option_use *use)
{
	return *use->value ? option_set_text(use) : option_refuse(use, "give a file's name, or -");
}

static int take_heap(const struct option_use *use)
{
	uint64_t bytes = 512 << 10;

	if (use->value && (!parse_size(use->value, &bytes) || !bytes || bytes > 1 << 30))
		return option_refuse(use, "give the mean bytes between samples, from 1 to 1G");
	*(uint32_t *)use->target = (uint32_t)bytes;
	return 0;
}

/* Returns the exit status for options that do not go with --heap, or 0. */
static int check_heap(const struct record_options *options)
{
	if (!options->command || options->source.pids.count)
		return command_misused(
			"--heap needs a command to run, after --, and cannot hook a running program; "
			"-e page-faults shows where any program first touches its memory");
	if (options->source.cgroup || options->source.cpus.count || options->collect.paused)
		return command_misused(
			"--heap must see every free: it does not go with --cgroup, -C or --paused");
	return 0;
}

static const struct option_row own_options[] = {
	{ "output", 'o', "FILE", take_output, RECORD_AT(store.output),
	  "default " DEFAULT_PROFILE ", or - for standard output; the last one becomes FILE.old" },
	{ "frequency", 'F', "HZ", option_set_number, RECORD_AT(source.frequency),
	  "samples a second on each CPU: 0 to 20000, default 1000", 0, RECORD_MAX_FREQUENCY,
	  "give samples a second, from 0 to 20000" },
	{ 0 },
};

static const struct option_row own_events[] = {
	{ "event", 'e', "EVENT", option_add_events,
	  .help = "GROUP:NAME, k[ret]probe:FUNCTION, u[ret]probe:PATH:FUNCTION, usdt:PATH:PROVIDER:NAME or a counter (see 'ringprof list'); "
		  "may be repeated, and may end with options, as in /unwind=fp,period=100,args=2,weight=arg1/" },
	{ "heap", 0, "[=BYTES]", take_heap, RECORD_AT(collect.events.heap_interval),
	  "what the command allocates, and what is still live at the end; one sample in BYTES (512K)" },
	{ "calls", 0, NULL, STORE(struct record_options, collect.sdk.calls),
	  "each call in a command built with -finstrument-functions" },
	{ "max-depth", 0, "N", option_set_number, RECORD_AT(collect.sdk.max_depth),
	  "only the outermost N levels of those calls", 1, UINT16_MAX,
	  "give a number from 1 to 65535" },
	{ 0 },
};

static int run(void *request, char **operands, int count)
{
	struct record_options *options = request;
	int status = record_options_complete(options, count ? operands : NULL);

	if (!status)
		status = record_perf_complete(options);
	if (status)
		return status;
	if (options->collect.sdk.calls && !options->command)
		return command_misused("--calls needs a command to run, after --");
	if (options->collect.sdk.max_depth && !options->collect.sdk.calls)
		return command_misused("--max-depth needs --calls");
	if (options->collect.events.heap_interval && check_heap(options))
		return EXIT_USAGE;
	status = record_always_complete(options);
	return status ? status : record(options);
}

const struct command record_command = {
	.name = "record",
	.summary = "sample the machine, or a command, into a profile",
	.usage = "[OPTION..] [-- COMMAND..]",
	.description = "Samples kernel and user stacks, and writes a profile that reads on any "
		       "machine. With no target it records the whole system until Ctrl-C. With "
		       "a command it records that and its descendants until the command ends.",
	.groups = { { "Targets", target_options, 0 },
		    { "Events (-F 0 leaves only these)", event_options, 0 },
		    { NULL, own_events, 0 },
		    { "Options", own_options, 0 },
		    { NULL, sampling_options, 0 },
		    { NULL, symbols_option, 0 },
		    { "As in perf (-e cpu-clock is the timer)", perf_record_options, 0 },
		    { "Leaving it running (see also 'ringprof ctl')", always_options, 0 } },
	.exit_status = RECORD_EXIT_STATUS,
	.examples = "  sudo ringprof record -d 10\n"
		    "  sudo ringprof record --user \"$USER\" -- make -j8\n"
		    "  sudo ringprof record -p \"$(pgrep -d, nginx)\" -d 30 -o nginx.rprof\n"
		    "  sudo ringprof record --heap -- ./app\n"
		    "  sudo ringprof record -F 19 --rotate 60 --keep 1440 --tag role=web\n",
	.guide = "recording.md",
	.runs_program = true,
	.request = &(struct record_options){ .store.output = DEFAULT_PROFILE,
					     .source.frequency = RECORD_DEFAULT_FREQUENCY,
					     .collect.events.min_wait = DEFAULT_MIN_WAIT },
	.run = run,
};
