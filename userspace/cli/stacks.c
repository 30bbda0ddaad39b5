// SPDX-License-Identifier: GPL-2.0-only
#include "report/stacks.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/text.h"
#include "cli/record_options.h"
#include "profile/fields.h"

/* Finds the process that `id` names, or that has such a thread, among its recorded descendants. */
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
	struct view view;

	if (!command_read_profiles(&profile, &path, 1, error))
		return false;

	uint32_t pid = find_process(&profile, id);
	char *kind = KIND_THREAD;
	struct filter filter = { .kinds = { &kind, 1, 1 }, .pids = { &pid, 1, 1 } };

	if (!pid) {
		error_set(error, "cannot take the stacks of process %u: it has exited", id);
		return error_advise(error, "Look for another with ps or pgrep.");
	}
	if (!view_init(&view, &profile, &filter, error))
		return false;
	stacks_print(&view, stdout);
	return true;
}

/* Makes an instant recording into memory, which ends with the stack of every thread. */
static int run(void *request, char **words, int count)
{
	struct record_options *options = request;
	struct record_observer observer = { .warn = show_counted_warning };
	struct record_result result;
	struct error error;
	uint64_t pid;

	if (count != 1 || !parse_number(words[0], &pid) || !pid || pid > INT32_MAX)
		return command_misused("stacks takes one process id");

	int fd = memfd_create("stacks", MFD_CLOEXEC);

	if (fd < 0) {
		error_set(&error, "cannot make room for the stacks: %s", strerror(errno));
		error_advise(&error, "Raise the limit on open files (ulimit -n).");
		return command_fail(&error);
	}

	struct short_text path = text_descriptor_path(fd);

	options->store.output = path.text;
	vec_push(&options->source.pids, (uint32_t)pid);
	if (!record_run(options, &observer, &result, &error) ||
	    !show(path.text, (uint32_t)pid, &error))
		return command_fail(&error);
	return EXIT_SUCCESS;
}

const struct command stacks_command = {
	.name = "stacks",
	.summary = "show where every thread of a process is now",
	.usage = "[OPTION..] PID",
	.description = "Prints each thread's kernel and user stack, innermost frame first, with "
		       "equal stacks together and the largest group first. It neither stops the "
		       "process nor attaches to it, so it works on one that is in "
		       "uninterruptible sleep or that a debugger has. It needs the module.",
	.groups = { { "Options", symbols_option, 0 } },
	.examples = "  sudo ringprof stacks \"$(pidof -s postgres)\"\n",
	.guide = "waiting.md",
	.request = &(struct record_options){ .collect.events.every_thread = true,
					     .duration = 1,
					     .source.stack_size = RECORD_MAX_STACK_SIZE,
					     .collect.events.min_wait = DEFAULT_MIN_WAIT },
	.run = run,
};
