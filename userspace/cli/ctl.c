// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "record/ctl_socket.h"

enum { LONGEST_GLOB = 1024 };

static const struct option_row actions[] = {
	{ "status", .help = "show each recorder's state, figures and newest file" },
	{ "pause", .help = "record nothing until resume" },
	{ "resume", .help = "record again, or for the first time after record --paused" },
	{ "dump", .help = "write what --last holds, or rotate now; prints the file's name" },
	{ "enable", .argument = "GLOB",
	  .help = "turn on the matching markers, events, system calls and off-cpu" },
	{ "disable", .argument = "GLOB", .help = "turn them off" },
	{ 0 },
};

static const struct option_row options[] = {
	{ "pid", 'p', "PID", option_set_number, .help = "which recorder, if several run", 1,
	  INT32_MAX, "give a recorder's process id" },
	{ 0 },
};

/* Returns 0, or prints an error and returns the exit status. */
static int check_words(char **words, int count)
{
	if (!count)
		return command_misused(
			"say what to do: status, pause, resume, dump, enable or disable");

	struct suggestion suggestion = { .typed = words[0] };

	for (const struct option_row *action = actions; action->name; action++) {
		suggestion_offer(&suggestion, action->name);
		if (strcmp(action->name, words[0]) != 0)
			continue;
		if (!action->argument && count != 1)
			return command_misused("%s takes no argument; choose a recorder with -p",
					       words[0]);
		if (action->argument &&
		    (count != 2 || !*words[1] || strlen(words[1]) > LONGEST_GLOB))
			return command_misused("%s takes one glob, in quotes, such as 'sched:*'",
					       words[0]);
		return 0;
	}
	if (suggestion.best)
		return command_misused("unknown action '%s'; did you mean '%s'?", words[0],
				       suggestion.best);
	return command_misused("unknown action '%s'", words[0]);
}

/* If the user owns no recorder, all are kept: each will answer with its reason for refusing. */
static bool choose(struct ctl_addresses *addresses, uint32_t pid, struct error *error)
{
	size_t kept = 0;

	vec_for_each(address, addresses)
		if (pid ? address->pid == pid : !geteuid() || address->owner == geteuid())
			addresses->items[kept++] = *address;
	if (kept || pid)
		addresses->count = kept;
	if (addresses->count)
		return true;
	if (!pid) {
		error_set(error, "no recorder is running");
		return error_advise(error, "Start one, as in 'sudo ringprof record --last 30'.");
	}
	error_set(error, "process %u is not a recorder", pid);
	return error_advise(error, "'ringprof ctl status' lists those that run.");
}

static int ask(const struct ctl_address *address, const char *request)
{
	char answer[CTL_MAX_TEXT];
	struct error error;

	if (!ctl_ask(address, request, answer, &error))
		return command_fail(&error);
	for (char *rest = answer; rest && *rest;) {
		char *line = strsep(&rest, "\n");

		text_sanitize(line);
		puts(line);
	}
	return EXIT_SUCCESS;
}

static int run(void *request, char **words, int count)
{
	const uint32_t *pid = request;
	struct ctl_addresses addresses = { 0 };
	int status = check_words(words, count);
	struct error error;

	if (status)
		return status;
	ctl_find(&addresses);
	if (!choose(&addresses, *pid, &error))
		return command_fail(&error);
	if (addresses.count > 1 && strcmp(words[0], "status") != 0) {
		error_set(&error, "cannot tell which recorder is meant: %zu are running",
			  addresses.count);
		error_advise(&error,
			     "Name one, as in '-p %u'; 'ringprof ctl status' shows them all.",
			     addresses.items[0].pid);
		return command_fail(&error);
	}

	char *text = count > 1 ? alloc_printf("%s %s", words[0], words[1]) : alloc_string(words[0]);

	vec_for_each(address, &addresses) {
		if (address > addresses.items)
			putchar('\n');
		status |= ask(address, text);
	}
	return status;
}

const struct command ctl_command = {
	.name = "ctl",
	.summary = "pause, resume, dump or ask about a running recorder",
	.usage = "[-p PID] ACTION",
	.description = "Steers a running 'ringprof record', and returns when that has done it. "
		       "Only root and the user who started the recorder, through sudo or not, "
		       "may do so, from the recorder's network namespace.",
	.groups = { { "Actions", actions, 0 }, { "Options", options, 0 } },
	.examples = "  ringprof ctl status\n"
		    "  ringprof report \"$(ringprof ctl dump)\"\n"
		    "  ringprof ctl disable 'sched:*'\n",
	.guide = "always-on.md",
	.request = &(uint32_t){ 0 },
	.run = run,
};
