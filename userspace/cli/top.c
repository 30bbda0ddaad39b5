// SPDX-License-Identifier: GPL-2.0-only
#include "report/top.h"
#include "base/clock.h"
#include "cli/live.h"
#include "cli/selection.h"
#include "profile/fields.h"

struct request {
	struct selection selection;
	struct top top;
	struct live live;
	struct word_list passed_on; /* options for the recorder */
};

/* Adds the option to the recorder's command line, where its value is checked. */
static int pass_on(const struct option_use *use)
{
	struct request *request = use->target;

	vec_push(&request->passed_on, use->row->letter ? alloc_printf("-%c", use->row->letter) :
							 alloc_printf("--%s", use->row->name));
	vec_push(&request->passed_on, alloc_string(use->value));
	return 0;
}

static int take_window(const struct option_use *use)
{
	struct request *request = use->target;

	if (parse_duration(use->value, &request->live.window) && request->live.window >= NS_PER_S)
		return 0;
	return command_misused("--window takes at least 1 second, not '%s'", use->value);
}

static const struct option_row live_options[] = {
	{ "window", 0, "SECONDS", take_window, .help = "how much it covers; default 5" },
	{ NULL, 'F', "HZ", pass_on, .help = "as for record" },
	{ NULL, 'p', "PID,..", pass_on, .help = "as for record" },
	{ NULL, 'C', "CPUS", pass_on, .help = "as for record" },
	{ "unwind", 0, "dwarf|fp|none", pass_on, .help = "as for record" },
	{ "source", 0, "module|perf", pass_on, .help = "as for record" },
	{ 0 },
};

static int browse(struct request *request, char **paths, int count)
{
	struct error error;

	if (request->passed_on.count || request->live.window)
		return command_misused("-F, -p, -C, --unwind, --source and --window are for a live "
				       "view; for a file, use filters such as --pid");
	if (!selection_load(&request->selection, paths, count, &error) ||
	    !top_init(&request->top, &error))
		return command_fail(&error);
	view_deinit(&request->selection.view);
	top_show(&request->top, &request->selection.profile);
	while (top_step(&request->top))
		continue;
	screen_deinit();
	return EXIT_SUCCESS;
}

/* When the recording ends, what it showed last stays until the user quits. */
static void follow(struct top *top, struct live *live)
{
	struct profile *shown = NULL;

	do {
		bool ended = live->ended;
		struct profile *newer = top->paused ? NULL : live_take(live);

		if (newer) {
			top_show(top, newer);
			live_release(shown);
			shown = newer;
		}
		if (ended && !shown)
			break;
		top_set_state(top, ended ? "ended" : shown ? "live" : "starting");
	} while (top_step(top));
	screen_deinit();
}

/* Has the recorder record what --event is to show. */
static void ask_for_kinds(struct request *request)
{
	vec_for_each(kind, &request->selection.filter.kinds) {
		if (!strcmp(*kind, KIND_WALL) || !strcmp(*kind, KIND_OFF_CPU))
			vec_push(&request->passed_on, alloc_string("--off-cpu"));
		else if (!strcmp(*kind, KIND_SYSCALL))
			vec_push(&request->passed_on, alloc_string("--syscalls"));
		else if (strcmp(*kind, KIND_CPU) != 0)
			vec_push(&request->passed_on, alloc_printf("--event=%s", *kind));
	}
}

static int watch(struct request *request)
{
	static char *const record[] = { "ringprof", "record", "-o", "-" };
	VEC(char *) arguments = { 0 };
	struct error error;

	if (!request->live.window)
		request->live.window = 5 * NS_PER_S;
	ask_for_kinds(request);
	vec_append(&arguments, record, ARRAY_SIZE(record));
	vec_for_each(option, &request->passed_on)
		vec_push(&arguments, *option);
	vec_push(&arguments, NULL);
	if (!top_init(&request->top, &error))
		return command_fail(&error);
	if (!live_start(&request->live, arguments.items, &error)) {
		screen_deinit();
		return command_fail(&error);
	}
	profile_init(&request->selection.profile);
	top_show(&request->top, &request->selection.profile);
	follow(&request->top, &request->live);
	return live_stop(&request->live);
}

static int run(void *context, char **paths, int count)
{
	struct request *request = context;

	request->top.filter = &request->selection.filter;
	return count ? browse(request, paths, count) : watch(request);
}

const struct command top_command = {
	.name = "top",
	.summary = "watch the machine live, or browse a profile",
	.usage = "[OPTION..] [FILTER..] [FILE..]",
	.description = "With a file, browses it. Without one, shows where the last few seconds "
		       "went, and writes nothing to disk. That needs the same rights as 'record', "
		       "and records what --event names.\n"
		       "Enter opens callers and callees, a annotates, / searches, p pauses, q "
		       "quits and ? lists every key.",
	.groups = { { "Options of a live view", live_options, 0 },
		    { "Options for annotating", code_file_options,
		      offsetof(struct request, top.files) },
		    INPUT_GROUP,
		    FILTER_GROUP(struct request, selection.filter) },
	.examples = "  sudo ringprof top\n"
		    "  sudo ringprof top -p 1234 --window 30 --event wall\n"
		    "  ringprof top " DEFAULT_PROFILE "\n",
	.guide = "reports.md",
	.request = &(struct request){ .top.state = "" },
	.run = run,
};
