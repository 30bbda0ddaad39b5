// SPDX-License-Identifier: GPL-2.0-only
#include "report/report.h"
#include "cli/selection.h"
#include "profile/fields.h"

struct layout {
	const char *name;
	bool (*print_rows)(const struct report *report);
	bool shows_calls;
	enum order order;
	size_t terminal_limit; /* the default on a terminal */
};

enum { FLAT, GRAPH, TREE, CALLERS, PROCESSES, LONGEST, STALLS, LAYOUT_COUNT };

static const struct layout layouts[LAYOUT_COUNT] = {
	[FLAT] = { "flat", report_flat, false, ORDER_SELF, 40 },
	[GRAPH] = { "graph", report_graph, true, ORDER_TOTAL, SIZE_MAX },
	[TREE] = { "tree", report_tree, true, ORDER_TOTAL, SIZE_MAX },
	[CALLERS] = { "callers", report_callers, true, ORDER_TOTAL, SIZE_MAX },
	[PROCESSES] = { "processes", report_processes, false, ORDER_TOTAL, SIZE_MAX },
	[LONGEST] = { "longest", report_longest, false, ORDER_TOTAL, 10 },
	[STALLS] = { "stalls", report_longest, false, ORDER_TOTAL, 10 },
};

static bool lists_events(const struct layout *layout)
{
	return layout->print_rows == report_longest;
}

struct request {
	struct selection selection;
	struct report report; /* its limit is 0, and its min_percent negative, until given */
	const struct layout *layout;
	struct word_list keys;
	const char *sort;
};

static bool take_option(struct request *request, int option, int *status)
{
	switch (option) {
	case OPTION_STOP:
		return false;
	case 'b':
		word_list_split(&request->keys, optarg);
		return true;
	case 'n':
		return option_parse_limit(optarg, &request->report.limit, status);
	case 'm':
		return option_parse_percent("--min-percent", optarg, 100,
					    &request->report.min_percent, status);
	case 's':
		request->sort = optarg;
		if (strcmp(optarg, "self") != 0 && strcmp(optarg, "total") != 0)
			*status = command_misused("--sort takes self or total, not '%s'", optarg);
		return !*status;
	case 'j':
		request->report.json = true;
		return true;
	default:
		if (request->layout && request->layout != &layouts[option])
			*status = command_misused("--%s and --%s are different views: choose one",
						  request->layout->name, layouts[option].name);
		request->layout = &layouts[option];
		return !*status;
	}
}

static void apply_defaults(struct request *request)
{
	const struct layout *layout = request->layout ? request->layout : &layouts[FLAT];
	struct report *report = &request->report;
	bool for_people = !report->json && !report->limit && report->min_percent < 0;

	report->with_stalls = !request->layout && !request->selection.filter.kinds.count;
	request->layout = layout;
	terminal_init(&report->terminal, stdout);
	if (report->min_percent < 0)
		report->min_percent = for_people && layout->shows_calls ? 0.5 : 0;
	if (!report->limit)
		report->limit = for_people && (report->terminal.width || lists_events(layout)) ?
					layout->terminal_limit :
					SIZE_MAX;
	report->order = layout->order;
	if (request->sort)
		report->order = !strcmp(request->sort, "self") ? ORDER_SELF : ORDER_TOTAL;
}

/* Returns the exit status for options that do not go together, or 0. */
static int check_request(const struct request *request)
{
	const struct layout *layout = request->layout;

	if (layout == &layouts[PROCESSES] && request->keys.count)
		return command_misused("--processes takes no --by; try --by process alone");
	if (lists_events(layout) && (request->keys.count || request->report.min_percent > 0))
		return command_misused(
			"--%s lists single events: it takes no --by or --min-percent",
			layout->name);
	if (layout == &layouts[STALLS] && request->selection.filter.kinds.count)
		return command_misused("--stalls takes no --event; try --longest");
	if (request->sort && layout != &layouts[FLAT] && layout != &layouts[GRAPH])
		return command_misused("--sort is for --flat and --graph, not --%s", layout->name);
	return EXIT_SUCCESS;
}

/* Markers and spans have names where other events have functions. */
static bool lacks_stacks(const struct view *view)
{
	vec_for_each(used, &view->stacks)
		if (profile_stack(view->profile, used->stack)->depth)
			return false;
	return view->measure != MEASURE_SAMPLED;
}

static int show(struct request *request, char **paths, int count)
{
	const struct layout *layout = request->layout;
	struct filter *filter = &request->selection.filter;
	struct report report = request->report;
	struct grouping grouping;
	struct error error;

	filter->longest = lists_events(layout);
	if (layout == &layouts[STALLS])
		word_list_split(&filter->kinds, KIND_STALL);
	if (!selection_load(&request->selection, paths, count, &error))
		return command_fail(&error);
	if (!request->keys.count && lacks_stacks(&request->selection.view))
		word_list_split(&request->keys, "name");
	if (!grouping_init(&grouping, &request->selection.view, &request->keys, layout->shows_calls,
			   &error)) {
		error_print(&error);
		return EXIT_USAGE;
	}
	report.grouping = &grouping;
	report.filter = filter;
	report_print(&report, layout->name, layout->print_rows);
	grouping_deinit(&grouping);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "flat", no_argument, NULL, FLAT },
		{ "graph", no_argument, NULL, GRAPH },
		{ "tree", no_argument, NULL, TREE },
		{ "callers", no_argument, NULL, CALLERS },
		{ "processes", no_argument, NULL, PROCESSES },
		{ "longest", no_argument, NULL, LONGEST },
		{ "stalls", no_argument, NULL, STALLS },
		{ "by", required_argument, NULL, 'b' },
		{ "sort", required_argument, NULL, 's' },
		{ "limit", required_argument, NULL, 'n' },
		{ "min-percent", required_argument, NULL, 'm' },
		{ "json", no_argument, NULL, 'j' },
		FILTER_OPTIONS,
		{ 0 },
	};
	struct request request = { .report.min_percent = -1 };
	int option, status = EXIT_SUCCESS;

	do
		option = selection_next_option(&request.selection, argc, argv, "n:", options,
					       &status);
	while (option != OPTION_END && take_option(&request, option, &status));
	if (option == OPTION_END) {
		apply_defaults(&request);
		status = check_request(&request);
		if (!status)
			status = show(&request, argv + optind, argc - optind);
	}
	word_list_deinit(&request.keys);
	selection_deinit(&request.selection);
	return status;
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went",
	.help = "Usage: ringprof report [VIEW] [OPTION..] [FILTER..] [FILE..]\n"
		"\n"
		"Shows where the time went. Self is time in a function's own code; Total adds what\n"
		"it called. FILE is " DEFAULT_PROFILE " unless named; several are merged.\n"
		"\n"
		"Views:\n"
		"  --flat                one row a function (the default)\n"
		"  --graph               each function between its callers and callees\n"
		"  --tree                the call tree, from the top down\n"
		"  --callers             the call tree, from the bottom up\n"
		"  --processes           the process tree, with start, wall and CPU time\n"
		"  --longest             the longest waits, each with its stack and waker; or\n"
		"                        with --event, system calls, spans or calls\n"
		"  --stalls              the longest gaps between heartbeats, and what filled them\n"
		"\n"
		"Options:\n"
		"  --by KEY,..           group by function, line, file, module, thread, process,\n"
		"                        comm, command, cpu, cgroup, context, event, host,\n"
		"                        kernel, tag, state, waker, name, label, or the name of\n"
		"                        a tag or an event's field\n"
		"  --sort self|total     the order of --flat and --graph\n"
		"  -n, --limit ROWS      at most so many; 0 for all (--flat on a terminal: 40;\n"
		"                        --longest and --stalls: 10)\n"
		"  --min-percent P       leave out smaller entries (trees and --graph: 0.5)\n"
		"  --json                print one JSON object, by default with every entry\n"
		"\n" FILTER_HELP "\n"
		"Examples:\n"
		"  ringprof report\n"
		"  ringprof report --by process\n"
		"  ringprof report --tree --comm nginx --time 2,3.5\n"
		"  ringprof report --callers --focus '^malloc$'\n"
		"  ringprof report --event wall --by thread,state\n"
		"  ringprof report --longest --comm nginx\n"
		"  ringprof report --event call --graph\n"
		"  ringprof report --json | jq '.rows[0]'\n",
	.run = run,
};
