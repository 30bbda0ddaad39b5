// SPDX-License-Identifier: GPL-2.0-only
#include "report/stacks.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/record_options.h"
#include "profile/fields.h"
#include "record/run.h"

static void show_no_progress(void *context, const struct collector_status *status, bool naming)
{
	(void)context, (void)status, (void)naming;
}

static void show_warning(void *context, const char *text)
{
	(void)context;
	warning_print("%s", text);
}

/* Descendants are recorded too, and a thread's id stands for its process. */
static uint32_t find_process(const struct profile *profile, uint32_t id)
{
	vec_for_each(thread, &profile->threads) {
		uint32_t pid = profile->processes.items[thread->process].pid;

		if (thread->tid == id || pid == id)
			return pid;
	}
	return 0;
}

static bool show(char *path, uint32_t id, struct error *error)
{
	struct profile profile;
	struct filter filter = { 0 };
	struct view view = { 0 };

	profile_init(&profile);

	bool shown = command_read_profiles(&profile, &path, 1, error);

	vec_push(&filter.pids, find_process(&profile, id));
	word_list_split(&filter.kinds, KIND_THREAD);
	if (shown && !filter.pids.items[0]) {
		error_set(error, "cannot take the stacks of process %u: it has exited", id);
		shown = error_advise(error, "Look for another with ps or pgrep.");
	}
	shown = shown && view_init(&view, &profile, &filter, error);
	if (shown)
		stacks_print(&view, stdout);
	view_deinit(&view);
	filter_deinit(&filter);
	profile_deinit(&profile);
	return shown;
}

/* The shortest of recordings, into memory. */
static bool take_and_show(struct record_options *options, struct error *error)
{
	struct record_observer observer = { .progress = show_no_progress, .warn = show_warning };
	struct record_result result;
	int fd = memfd_create("stacks", MFD_CLOEXEC);

	if (fd < 0) {
		error_set(error, "cannot make room for the stacks: %s", strerror(errno));
		return error_advise(error, "Raise the limit on open files (ulimit -n).");
	}

	struct short_text path = text_descriptor_path(fd);

	options->output = path.text;
	options->every_thread = true;
	options->frequency = 0;
	options->duration = 1;
	options->stack_size = RECORD_MAX_STACK_SIZE;

	bool shown = record_run(options, &observer, &result, error) &&
		     show(path.text, options->pids.items[0], error);

	close(fd);
	return shown;
}

static int run(int argc, char **argv)
{
	static const struct option names[] = {
		{ "symbols", required_argument, NULL, RECORD_OPTION_SYMBOLS },
		{ 0 },
	};
	struct record_options options;
	int option = 0, status = EXIT_SUCCESS;
	struct error error;
	uint64_t pid;

	record_options_init(&options);
	while (!status && (option = command_next_option(argc, argv, "", names, &status)) >= 0)
		status = record_options_take(&options, option, optarg);
	if (option != OPTION_END)
		return status;
	if (argc - optind != 1 || !parse_number(argv[optind], &pid) || !pid || pid > INT32_MAX)
		return command_misused("stacks takes one process id");
	vec_push(&options.pids, (uint32_t)pid);
	status = take_and_show(&options, &error) ? EXIT_SUCCESS : command_fail(&error);
	record_options_deinit(&options);
	return status;
}

const struct command stacks_command = {
	.name = "stacks",
	.summary = "show where every thread of a process is now",
	.help = "Usage: ringprof stacks [--symbols full|table] PID\n"
		"\n"
		"Prints each thread's kernel and user stack, innermost frame first, with equal\n"
		"stacks together. It neither stops the process nor attaches to it, and works on\n"
		"one that is in uninterruptible sleep. It needs the module.\n"
		"\n"
		"Options:\n"
		"  --symbols full|table  lines and inlines (the default), or symbol tables only\n"
		"\n"
		"Examples:\n"
		"  sudo ringprof stacks \"$(pidof -s postgres)\"\n",
	.run = run,
};
