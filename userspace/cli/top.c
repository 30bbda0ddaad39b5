// SPDX-License-Identifier: GPL-2.0-only
#include "report/top.h"
#include "base/clock.h"
#include "cli/code_namer.h"
#include "cli/live.h"
#include "cli/selection.h"
#include "profile/fields.h"

struct request {
	struct selection selection;
	struct top top;
	struct live live;
	struct word_list source_directories;
	VEC(char *) recorder; /* its command line */
	bool wants_live;
};

static bool take_option(struct request *request, int option, int *status)
{
	static char *const passed_on[] = {
		['F'] = "-F", ['p'] = "-p", ['C'] = "-C", ['u'] = "--unwind", ['S'] = "--source",
	};

	if (option == OPTION_STOP)
		return false;
	request->wants_live |= option != 'b' && option != 's';
	if (option == 'b') {
		request->top.sources.binary = optarg;
	} else if (option == 's') {
		vec_push(&request->source_directories, alloc_string(optarg));
	} else if (option != 'w') {
		vec_push(&request->recorder, passed_on[option]);
		vec_push(&request->recorder, optarg);
	} else if (!parse_duration(optarg, &request->live.window) ||
		   request->live.window < NS_PER_S) {
		*status = command_misused("--window takes at least 1 second, not '%s'", optarg);
	}
	return !*status;
}

static int browse(struct request *request, char **paths, int count)
{
	struct error error;

	if (request->wants_live)
		return command_misused("-F, -p, -C, --unwind, --source and --window are for a live "
				       "view; for a file, use filters such as --pid");
	if (!selection_load(&request->selection, paths, count, &error) ||
	    !top_init(&request->top, &error))
		return command_fail(&error);
	view_deinit(&request->selection.view);
	top_show(&request->top, &request->selection.profile);
	while (top_step(&request->top))
		continue;
	top_deinit(&request->top);
	return EXIT_SUCCESS;
}

/* When the recording ends, what it showed last stays until the user quits. */
static void follow(struct top *top, struct live *live)
{
	struct profile *shown = NULL;

	do {
		bool ended = live_has_ended(live);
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
	top_deinit(top);
	live_release(shown);
}

static void ask_for_kinds(struct request *request)
{
	vec_for_each(kind, &request->selection.filter.kinds) {
		if (!strcmp(*kind, KIND_WALL) || !strcmp(*kind, KIND_OFF_CPU)) {
			vec_push(&request->recorder, "--off-cpu");
		} else if (!strcmp(*kind, KIND_SYSCALL)) {
			vec_push(&request->recorder, "--syscalls");
		} else if (strcmp(*kind, KIND_CPU) != 0) {
			vec_push(&request->recorder, "-e");
			vec_push(&request->recorder, *kind);
		}
	}
}

static int watch(struct request *request)
{
	struct error error;

	ask_for_kinds(request);
	vec_push(&request->recorder, NULL);
	if (!top_init(&request->top, &error))
		return command_fail(&error);
	if (!live_start(&request->live, request->recorder.items, &error)) {
		top_deinit(&request->top);
		return command_fail(&error);
	}
	profile_init(&request->selection.profile);
	top_show(&request->top, &request->selection.profile);
	follow(&request->top, &request->live);
	return live_stop(&request->live);
}

static int run(int argc, char **argv)
{
	static char *const record[] = { "ringprof", "record", "-o", "-" };
	static const struct option options[] = {
		{ "window", required_argument, NULL, 'w' },
		{ "unwind", required_argument, NULL, 'u' },
		{ "source", required_argument, NULL, 'S' },
		{ "binary", required_argument, NULL, 'b' },
		{ "source-dir", required_argument, NULL, 's' },
		FILTER_OPTIONS,
		{ 0 },
	};
	struct request request = { .live.window = 5 * NS_PER_S };
	int option, status = EXIT_SUCCESS;

	request.top = (struct top){
		.filter = &request.selection.filter,
		.sources = { .texts.directories = &request.source_directories,
			     .namer = &resolver_namer },
		.state = "",
	};
	vec_append(&request.recorder, record, ARRAY_SIZE(record));
	do
		option = selection_next_option(&request.selection, argc, argv, "F:p:C:", options,
					       &status);
	while (option != OPTION_END && take_option(&request, option, &status));
	if (option == OPTION_END)
		status = optind < argc ? browse(&request, argv + optind, argc - optind) :
					 watch(&request);
	vec_free(&request.recorder);
	word_list_deinit(&request.source_directories);
	selection_deinit(&request.selection);
	return status;
}

const struct command top_command = {
	.name = "top",
	.summary = "watch the machine live, or browse a profile",
	.help = "Usage: ringprof top [OPTION..] [FILTER..] [FILE..]\n"
		"\n"
		"Without a file, shows where the last few seconds went, and writes nothing to\n"
		"disk; that needs the same rights as 'record'. With one, browses it.\n"
		"Enter opens callers and callees, a annotates, / searches, p pauses, q quits and\n"
		"? lists every key.\n"
		"\n"
		"Options:\n"
		"  --window SECONDS      how much a live view covers (5)\n"
		"  -F HZ, -p PID,.., -C CPUS, --unwind HOW, --source NAME\n"
		"                        what to sample and how, as for 'record'\n"
		"  --binary PATH, --source-dir DIR\n"
		"                        where things are now, as for 'annotate'\n"
		"\n" FILTER_HELP "\n"
		"Examples:\n"
		"  sudo ringprof top\n"
		"  sudo ringprof top -p 1234 --window 30\n"
		"  sudo ringprof top -p 1234 --event wall\n"
		"  ringprof top " DEFAULT_PROFILE "\n",
	.run = run,
};
