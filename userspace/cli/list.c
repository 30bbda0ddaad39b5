// SPDX-License-Identifier: GPL-2.0-only
#include <fnmatch.h>
#include <stdio.h>

#include "base/parse.h"
#include "cli/command.h"
#include "events/event_catalog.h"
#include "sdk_reader/marker_list.h"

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

/* A plain word is looked for anywhere in a name. */
static char *glob_of(const char *word)
{
	return alloc_printf(strpbrk(word, ":*?[") ? "%s" : "*%s*", word);
}

static int compare_markers(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a + 1, *(const char *const *)b + 1);
}

static int list_markers(uint32_t pid, const char *word)
{
	char *glob = glob_of(word);
	struct interner markers = { 0 };
	VEC(const char *) matches = { 0 };
	struct error error;
	bool listed = marker_list_read(pid, &markers, &error);

	vec_for_each(marker, &markers.entries)
		if (!fnmatch(glob, (const char *)marker->data + 1, 0))
			vec_push(&matches, marker->data);
	vec_sort(&matches, compare_markers);
	vec_for_each(marker, &matches)
		print_event(*marker + 1, marker_type_name(**marker), "");
	if (listed && !matches.count && *word) {
		error_set(&error, "no marker of process %u matches '%s'", pid, word);
		listed = error_advise(&error, "'ringprof list -p %u' shows them all.", pid);
	}
	vec_free(&matches);
	interner_deinit(&markers);
	free(glob);
	return listed ? EXIT_SUCCESS : command_fail(&error);
}

static int list_events(const char *word)
{
	char *glob = glob_of(word);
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
	static const struct option options[] = { { "pid", required_argument, NULL, 'p' }, { 0 } };
	int option, status = EXIT_SUCCESS;
	uint64_t pid = 0;

	while ((option = command_next_option(argc, argv, "p:", options, &status)) == 'p')
		if (!parse_number(optarg, &pid) || !pid || pid > INT32_MAX)
			return command_misused("bad -p '%s': give one process id", optarg);
	if (option == OPTION_STOP)
		return status;
	if (argc - optind > 1)
		return command_misused("list takes one glob; quote it, or the shell expands it");

	const char *word = optind < argc ? argv[optind] : "";

	return pid ? list_markers((uint32_t)pid, word) : list_events(word);
}

const struct command list_command = {
	.name = "list",
	.summary = "show the events that can be recorded",
	.help = "Usage: ringprof list [-p PID] [GLOB]\n"
		"\n"
		"Shows the counters and tracepoints that 'record -e' takes on this machine. A\n"
		"plain word is looked for anywhere in their names. Only root can see tracepoints.\n"
		"\n"
		"Options:\n"
		"  -p, --pid PID  show that process's markers instead, for 'record --markers'\n"
		"\n"
		"Examples:\n"
		"  sudo ringprof list\n"
		"  sudo ringprof list 'sched:*'\n"
		"  sudo ringprof list fault\n"
		"  sudo ringprof list -p 812\n",
	.run = run,
};
