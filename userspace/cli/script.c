// SPDX-License-Identifier: GPL-2.0-only
#include "report/script.h"
#include "cli/selection.h"

struct request {
	struct selection selection;
	bool shown[SCRIPT_FIELD_COUNT];
};

/* A list that begins with a plain name replaces the fields; +name and -name change them. */
static int take_field(bool *shown, const char *word, bool first)
{
	bool relative = *word == '+' || *word == '-';
	struct suggestion suggestion = { .typed = word + relative };

	if (first && !relative)
		memset(shown, false, SCRIPT_FIELD_COUNT * sizeof(*shown));
	for (int field = 0; field < SCRIPT_FIELD_COUNT; field++) {
		if (!strcmp(script_field_names[field], suggestion.typed)) {
			shown[field] = *word != '-';
			/* The offset is printed with its symbol, so it must go too. */
			if (field == SCRIPT_SYM && *word == '-')
				shown[SCRIPT_SYMOFF] = false;
			return EXIT_SUCCESS;
		}
		suggestion_offer(&suggestion, script_field_names[field]);
	}
	if (suggestion.best)
		return command_misused("unknown field '%s': did you mean '%s'?", suggestion.typed,
				       suggestion.best);
	return command_misused("unknown field '%s'", suggestion.typed);
}

static int take_fields(const struct option_use *use)
{
	struct word_list words = { 0 };
	int status = EXIT_SUCCESS;

	word_list_split(&words, use->value);
	for (size_t i = 0; i < words.count && !status; i++)
		status = take_field(use->target, words.items[i], i == 0);
	word_list_deinit(&words);
	return status;
}

static const struct option_row options[] = {
	{ "fields", 'F', "FIELD,..", take_fields, TARGET(struct request, shown),
	  "print only these, in the order below; +FIELD adds one and -FIELD drops one" },
	{ 0 },
};

static int run(void *context, char **paths, int count)
{
	struct request *request = context;
	struct error error;

	if (!selection_load(&request->selection, paths, count, &error) ||
	    !command_require_recording(&request->selection.profile, "print events", &error))
		return command_fail(&error);
	script_print(&request->selection.view, request->shown, stdout);
	return EXIT_SUCCESS;
}

const struct command script_command = {
	.name = "script",
	.summary = "print every event in time order, as perf script does",
	.usage = "[-F FIELD,..] [FILTER..] [FILE..]",
	.description = "Prints events of every kind in time order: a line for each, then its "
		       "frames from the innermost out. Traced calls are one line each, indented "
		       "by their depth. " FILES_HELP,
	.groups = { { "Options", options, 0 },
		    INPUT_GROUP,
		    FILTER_GROUP(struct request, selection.filter) },
	.notes = "Fields (all but srcline by default):\n"
		 "  of an event  comm, pid, tid, cpu, time (seconds since 1970), period (its\n"
		 "               weight), event (its kind), trace (its own fields)\n"
		 "  of a frame   ip, sym, symoff, dso, srcline\n",
	.examples = "  ringprof script --time 2,2.1 | less\n"
		    "  ringprof script -F comm,tid,time\n"
		    "  ringprof script -F +srcline --focus '^parse_'\n",
	.guide = "exports.md",
	.request = &(struct request){ .selection = { .sorted = true, .filter.many_kinds = true },
				      .shown = { [SCRIPT_COMM... SCRIPT_DSO] = true } },
	.run = run,
};
