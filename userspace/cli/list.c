// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <stdio.h>

#include "capture/event_catalog.h"
#include "cli/command.h"

static void print_event(const char *name, const char *sort, const char *meaning)
{
	printf("%-44s %s%s%s\n", name, sort, *meaning ? ": " : "", meaning);
}

static size_t list_counters(const char *glob)
{
	size_t count = 0;

	for (const struct counter_type *type = counter_types; type->name; type++) {
		if (fnmatch(glob, type->name, 0) != 0 || !counter_is_available(type))
			continue;
		print_event(type->name, type->is_hardware ? "hardware counter" : "counter",
			    type->meaning);
		count++;
	}
	return count;
}

static int list_events(const char *word)
{
	/* A plain word is looked for anywhere in a name. */
	char *glob = alloc_printf(strpbrk(word, ":*?[") ? "%s" : "*%s*", word);
	struct tracepoint_names tracepoints = { 0 };
	size_t count = list_counters(glob);
	struct error error;
	bool listed = tracepoints_find(glob, &tracepoints, &error);

	vec_for_each(name, &tracepoints)
		print_event(*name, "tracepoint", "");
	if (!*word) {
		print_event("kprobe:FUNCTION", "probe", "each call of a function in the kernel");
		print_event("uprobe:PATH:FUNCTION", "probe",
			    "each call of a function in that file");
	}
	if (listed && !count && !tracepoints.count) {
		error_set(&error, "no event on this machine matches '%s'", word);
		listed = error_advise(&error, "'ringprof list' shows them all.");
	}
	tracepoint_names_deinit(&tracepoints);
	free(glob);
	fflush(stdout);
	return listed ? EXIT_SUCCESS : command_fail(&error);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = { { 0 } };
	int status = EXIT_SUCCESS;

	if (command_next_option(argc, argv, "", options, &status) == OPTION_STOP)
		return status;
	if (argc - optind > 1)
		return command_misused("list takes one glob; quote it, or the shell expands it");
	return list_events(optind < argc ? argv[optind] : "");
}

const struct command list_command = {
	.name = "list",
	.summary = "show the events that can be recorded",
	.help = "Usage: ringprof list [GLOB]\n"
		"\n"
		"Shows the counters and tracepoints that 'record -e' takes on this machine. A\n"
		"plain word is looked for anywhere in their names. Only root can see tracepoints.\n"
		"\n"
		"Examples:\n"
		"  sudo ringprof list\n"
		"  sudo ringprof list 'sched:*'\n"
		"  sudo ringprof list fault\n",
	.run = run,
};
