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

enum { FLAT, GRAPH, TREE, CALLERS, PROCESSES, TIMELINE, LONGEST, STALLS, LOCKS, LAYOUT_COUNT };

static const struct layout layouts[LAYOUT_COUNT] = {
	[FLAT] = { "flat", report_flat, false, ORDER_SELF, 40 },
	[GRAPH] = { "graph", report_graph, true, ORDER_TOTAL, SIZE_MAX },
	[TREE] = { "tree", report_tree, true, ORDER_TOTAL, SIZE_MAX },
	[CALLERS] = { "callers", report_callers, true, ORDER_TOTAL, SIZE_MAX },
	[PROCESSES] = { "processes", report_processes, false, ORDER_TOTAL, SIZE_MAX },
	[TIMELINE] = { "timeline", report_timeline, false, ORDER_SELF, SIZE_MAX },
	[LONGEST] = { "longest", report_longest, false, ORDER_TOTAL, 10 },
	[STALLS] = { "stalls", report_longest, false, ORDER_TOTAL, 10 },
	[LOCKS] = { "locks", report_locks, false, ORDER_TOTAL, 10 },
};

static bool lists_events(const struct layout *layout)
{
	return layout->print_rows == report_longest || layout->print_rows == report_locks;
}

struct request {
	struct selection selection;
	struct report report; /* its limit is 0, and its min_percent negative, until given */
	const struct layout *layout;
	struct ordering ordering;
};

/* Each layout has the name of its option. */
static int take_layout(const struct option_use *use)
{
	struct request *request = use->target;
	const struct layout *layout = layouts;

	while (strcmp(layout->name, use->row->name) != 0)
		layout++;
	if (request->layout && request->layout != layout)
		return command_misused("--%s and --%s are different views: choose one",
				       request->layout->name, layout->name);
	request->layout = layout;
	return 0;
}

static const struct option_row views[] = {
	{ "flat", 0, NULL, take_layout, .help = "one row a function (the default)" },
	{ "graph", 0, NULL, take_layout, .help = "each function between its callers and callees" },
	{ "tree", 0, NULL, take_layout, .help = "the call tree, from the top down" },
	{ "callers", 0, NULL, take_layout, .help = "the call tree, from the bottom up" },
	{ "processes", 0, NULL, take_layout,
	  .help = "the process tree, with start, wall and CPU time" },
	{ "timeline", 0, NULL, take_layout,
	  .help = "when the time went: stretches as --time takes them, each with its busiest processes" },
	{ "longest", 0, NULL, take_layout,
	  .help = "the longest waits, each with its stack and waker; or with --event, "
		  "the longest system calls, spans, stalls or calls" },
	{ "stalls", 0, NULL, take_layout,
	  .help = "the longest gaps between heartbeats, and what filled them" },
	{ "locks", 0, NULL, take_layout,
	  .help = "the contended locks, who waited for each, and what its holder was doing" },
	{ 0 },
};

static const struct option_row options[] = {
	{ "limit", 'n', "ROWS", option_set_limit, TARGET(struct request, report.limit),
	  "at most so many; 0 for all (--flat on a terminal: 40; --longest, --stalls and --locks: 10; --timeline: 30)" },
	{ "min-percent", 0, "P", option_set_percent, TARGET(struct request, report.min_percent),
	  "leave out smaller entries (trees and --graph without --limit: 0.5)", .most = 100 },
	{ "json", 0, NULL, STORE(struct request, report.json),
	  "print one JSON object, by default with every entry" },
	{ 0 },
};

static void apply_defaults(struct request *request)
{
	const struct layout *layout = request->layout ? request->layout : &layouts[FLAT];
	struct report *report = &request->report;
	bool abridged = !report->json && !report->limit && report->min_percent < 0;

	report->with_stalls = !request->layout && !request->selection.filter.kinds.count;
	request->layout = layout;
	terminal_init(&report->terminal, stdout);
	if (report->min_percent < 0)
		report->min_percent = abridged && layout->shows_calls ? 0.5 : 0;
	if (!report->limit)
		report->limit = abridged && (report->terminal.width || lists_events(layout)) ?
					layout->terminal_limit :
					SIZE_MAX;
	report->order = layout->order;
	if (request->ordering.order && (layout == &layouts[FLAT] || layout == &layouts[GRAPH]))
		report->order = !strcmp(request->ordering.order, "self") ? ORDER_SELF : ORDER_TOTAL;
}

static bool has_key(const struct request *request, const char *name)
{
	vec_for_each(key, &request->ordering.keys)
		if (!strcmp(*key, name))
			return true;
	return false;
}

/* Returns the exit status for options that do not go together, or 0. */
static int check_request(const struct request *request)
{
	const struct layout *layout = request->layout;

	if (layout == &layouts[PROCESSES] && request->ordering.keys.count)
		return command_misused("--processes takes no --by; try --by process alone");
	if (lists_events(layout) &&
	    (request->ordering.keys.count || request->report.min_percent > 0))
		return command_misused(
			"--%s lists single events: it takes no --by or --min-percent",
			layout->name);
	if (layout != &layouts[FLAT] && has_key(request, "stack"))
		return command_misused("--by stack is for --flat, not --%s", layout->name);
	if ((layout == &layouts[STALLS] || layout == &layouts[LOCKS]) &&
	    request->selection.filter.kinds.count)
		return command_misused("--%s takes no --event; try --longest", layout->name);
	if (request->ordering.is_explicit && layout != &layouts[FLAT] && layout != &layouts[GRAPH])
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

static bool can_show(const struct request *request, struct error *error)
{
	const struct view *view = &request->selection.view;

	if (request->layout == &layouts[TIMELINE] && view->calls) {
		error_set(error, "cannot show calls on a timeline: they lie within each other");
		return error_advise(error, "Give --event cpu, or use 'ringprof export -f chrome'.");
	}
	return (request->layout != &layouts[TIMELINE] && request->layout != &layouts[PROCESSES]) ||
	       command_require_recording(view->profile, "show times or processes", error);
}

static int run(void *context, char **paths, int count)
{
	struct request *request = context;
	struct filter *filter = &request->selection.filter;
	struct grouping grouping;
	struct error error;

	apply_defaults(request);
	if (check_request(request))
		return EXIT_USAGE;

	const struct layout *layout = request->layout;

	filter->longest = lists_events(layout);
	request->selection.only_sums = !filter->longest;
	if (layout == &layouts[TIMELINE]) {
		request->selection.details = DETAIL_TIMES;
		if (!request->ordering.keys.count)
			word_list_split(&request->ordering.keys, "process");
	}
	if (layout == &layouts[PROCESSES] || grouping_needs_tasks(&request->ordering.keys))
		request->selection.details |= DETAIL_TASKS;
	if (request->report.with_stalls)
		request->selection.details |= DETAIL_STALLS;
	if (layout == &layouts[STALLS])
		word_list_split(&filter->kinds, KIND_STALL);
	if (layout == &layouts[LOCKS])
		word_list_split(&filter->kinds, KIND_OFF_CPU);
	if (!selection_load(&request->selection, paths, count, &error) ||
	    !can_show(request, &error))
		return command_fail(&error);
	if (!request->ordering.keys.count && lacks_stacks(&request->selection.view))
		word_list_split(&request->ordering.keys, "name");
	if (!grouping_init(&grouping, &request->selection.view, &request->ordering.keys,
			   layout->shows_calls, &error)) {
		error_print(&error);
		return EXIT_USAGE;
	}
	request->report.grouping = &grouping;
	request->report.filter = filter;
	report_print(&request->report, layout->name, layout->print_rows);
	return EXIT_SUCCESS;
}

const struct command report_command = {
	.name = "report",
	.summary = "show where the time went",
	.usage = "[VIEW] [OPTION..] [FILTER..] [FILE..]",
	.description = "Shows where the time went. Self is time in a function's own code; Total "
		       "adds what it called. " FILES_HELP,
	.groups = { { "Views", views, 0 },
		    { "Options", ordering_options, offsetof(struct request, ordering) },
		    { NULL, options, 0 },
		    INPUT_GROUP,
		    FILTER_GROUP(struct request, selection.filter) },
	.notes = "Environment:\n"
		 "  NO_COLOR  if not empty, turns colour off\n",
	.examples = "  ringprof report\n"
		    "  ringprof report --by process\n"
		    "  ringprof report --timeline\n"
		    "  ringprof report --tree --comm nginx --time 2,3.5\n"
		    "  ringprof report --callers --focus '^malloc$'\n"
		    "  ringprof report --event wall --by thread,state\n"
		    "  ringprof report --json | jq '.rows[0]'\n",
	.guide = "reports.md",
	.request = &(struct request){ .report.min_percent = -1 },
	.run = run,
};
