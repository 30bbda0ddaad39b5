// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <unistd.h>

#include "base/parse.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/suggest.h"
#include "record/ctl_socket.h"

enum { LONGEST_GLOB = 1024 };

static const struct action {
	const char *name;
	bool takes_glob;
} actions[] = {
	{ "status", false }, { "pause", false }, { "resume", false },
	{ "dump", false },   { "enable", true }, { "disable", true },
};

/* Returns 0, or complains and returns 2. */
static int check_words(char **words, int count)
{
	if (!count)
		return command_misused(
			"say what to do: status, pause, resume, dump, enable or disable");

	struct suggestion suggestion = { .typed = words[0] };

	for (const struct action *action = actions; action < actions + ARRAY_SIZE(actions);
	     action++) {
		suggestion_offer(&suggestion, action->name);
		if (strcmp(action->name, words[0]) != 0)
			continue;
		if (!action->takes_glob)
			return count == 1 ?
				       0 :
				       command_misused(
					       "%s takes no argument; choose a recorder with -p",
					       words[0]);
		if (count != 2 || !*words[1] || strlen(words[1]) > LONGEST_GLOB)
			return command_misused("%s takes one glob, in quotes, such as 'sched:*'",
					       words[0]);
		return 0;
	}
	if (suggestion.best)
		return command_misused("unknown action '%s'; did you mean '%s'?", words[0],
				       suggestion.best);
	return command_misused("unknown action '%s'", words[0]);
}

static bool is_chosen(const struct ctl_address *address, uint64_t pid)
{
	return pid ? address->pid == pid : !geteuid() || address->owner == geteuid();
}

/* A user with no recorder of their own is left with the others, which then say why they refuse. */
static bool choose(struct ctl_addresses *addresses, uint64_t pid, struct error *error)
{
	size_t kept = 0;

	vec_for_each(address, addresses)
		if (is_chosen(address, pid))
			addresses->items[kept++] = *address;
	if (kept || pid)
		addresses->count = kept;
	if (addresses->count)
		return true;
	if (!pid) {
		error_set(error, "no recorder is running");
		return error_advise(error, "Start one, as in 'sudo ringprof record --last 30'.");
	}
	error_set(error, "process %u is not a recorder", (unsigned int)pid);
	return error_advise(error, "'ringprof ctl status' lists those that run.");
}

static int refuse_to_guess(const struct ctl_addresses *addresses)
{
	struct error error;

	error_set(&error, "cannot tell which recorder is meant: %zu are running", addresses->count);
	error_advise(&error, "Name one, as in '-p %u'; 'ringprof ctl status' shows them all.",
		     addresses->items[0].pid);
	return command_fail(&error);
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

static int steer(uint64_t pid, const char *request)
{
	struct ctl_addresses addresses = { 0 };
	struct error error;
	int status = EXIT_SUCCESS;

	ctl_find(&addresses);
	if (!choose(&addresses, pid, &error)) {
		status = command_fail(&error);
	} else if (addresses.count > 1 && strcmp(request, "status") != 0) {
		status = refuse_to_guess(&addresses);
	} else {
		vec_for_each(address, &addresses) {
			if (address > addresses.items)
				putchar('\n');
			status |= ask(address, request);
		}
	}
	vec_free(&addresses);
	return status;
}

static int run(int argc, char **argv)
{
	static const struct option names[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
	int option, status = EXIT_SUCCESS;
	uint64_t pid = 0;

	while ((option = command_next_option(argc, argv, "p:", names, &status)) >= 0)
		if (!parse_number(optarg, &pid) || !pid || pid > INT32_MAX)
			return command_misused("bad -p '%s': give a recorder's process id", optarg);
	if (option == OPTION_STOP || (status = check_words(argv + optind, argc - optind)))
		return status;

	char *request = optind + 1 < argc ? alloc_printf("%s %s", argv[optind], argv[optind + 1]) :
					    alloc_string(argv[optind]);

	status = steer(pid, request);
	free(request);
	return status;
}

const struct command ctl_command = {
	.name = "ctl",
	.summary = "pause, resume, dump or ask about a running recorder",
	.help = "Usage: ringprof ctl [-p PID] status|pause|resume|dump|enable GLOB|disable GLOB\n"
		"\n"
		"Steers a running 'ringprof record', and returns when that has done it. Only root\n"
		"and the user who started the recorder may.\n"
		"\n"
		"Actions:\n"
		"  status        show the state and the figures of each recorder\n"
		"  pause         record nothing until resume\n"
		"  resume        record again, or for the first time after record --paused\n"
		"  dump          write what --last holds, or rotate now; prints the file's name\n"
		"  enable GLOB   turn the matching markers, events and system calls on\n"
		"  disable GLOB  turn them off\n"
		"\n"
		"Options:\n"
		"  -p, --pid PID  which recorder, if several run\n"
		"\n"
		"Examples:\n"
		"  ringprof ctl status\n"
		"  ringprof report \"$(ringprof ctl dump)\"\n"
		"  ringprof ctl disable 'sched:*'\n",
	.run = run,
};
