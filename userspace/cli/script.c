// SPDX-License-Identifier: GPL-2.0-only
#include "report/script.h"
#include "cli/selection.h"
#include "cli/suggest.h"

/* A plain name first starts a new list; +name and -name change the present one. */
static int take_field(struct script_fields *fields, const char *word, bool first)
{
	bool relative = *word == '+' || *word == '-';
	struct suggestion suggestion = { .typed = word + relative };

	if (first && !relative)
		*fields = (struct script_fields){ 0 };
	for (int field = 0; field < SCRIPT_FIELD_COUNT; field++) {
		if (!strcmp(script_field_names[field], suggestion.typed)) {
			fields->shown[field] = *word != '-';
			/* An offset would bring its symbol back. */
			if (field == SCRIPT_SYM && *word == '-')
				fields->shown[SCRIPT_SYMOFF] = false;
			return EXIT_SUCCESS;
		}
		suggestion_offer(&suggestion, script_field_names[field]);
	}
	if (suggestion.best)
		return command_misused("unknown field '%s': did you mean '%s'?", suggestion.typed,
				       suggestion.best);
	return command_misused("unknown field '%s'", suggestion.typed);
}

static int take_fields(struct script_fields *fields, const char *text)
{
	struct word_list words = { 0 };
	int status = EXIT_SUCCESS;

	word_list_split(&words, text);
	for (size_t i = 0; i < words.count && !status; i++)
		status = take_field(fields, words.items[i], i == 0);
	word_list_deinit(&words);
	return status;
}

static int print_events(struct selection *selection, int argc, char **argv)
{
	static const struct option options[] = {
		{ "fields", required_argument, NULL, 'F' },
		FILTER_OPTIONS,
		{ 0 },
	};
	struct script_fields fields;
	struct error error;
	int option, status = EXIT_SUCCESS;

	for (int field = 0; field < SCRIPT_FIELD_COUNT; field++)
		fields.shown[field] = field != SCRIPT_SRCLINE;
	while ((option = selection_next_option(selection, argc, argv, "F:", options, &status)) !=
	       OPTION_END) {
		if (option != OPTION_STOP)
			status = take_fields(&fields, optarg);
		if (option == OPTION_STOP || status)
			return status;
	}
	if (!selection_load(selection, argv + optind, argc - optind, &error))
		return command_fail(&error);
	script_print(&selection->view, &fields, stdout);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	struct selection selection = { .sorted = true, .filter.many_kinds = true };
	int status = print_events(&selection, argc, argv);

	selection_deinit(&selection);
	return status;
}

const struct command script_command = {
	.name = "script",
	.summary = "print every event in time order, as perf script does",
	.help = "Usage: ringprof script [-F FIELD,..] [FILTER..] [FILE..]\n"
		"\n"
		"Prints events of every kind in time order: a line for each, then its frames from\n"
		"the innermost out. FILE is " DEFAULT_PROFILE
		" unless named; - is standard input.\n"
		"Traced calls are one line each, indented by their depth.\n"
		"\n"
		"Options:\n"
		"  -F, --fields FIELD,..  print only these; +FIELD adds one and -FIELD drops one\n"
		"\n"
		"Fields (all but srcline by default):\n"
		"  of an event  comm, pid, tid, cpu, time (seconds since 1970), period (its weight),\n"
		"               event (its kind), trace (its own fields)\n"
		"  of a frame   ip, sym, symoff, dso, srcline\n"
		"\n" FILTER_HELP "\n"
		"Examples:\n"
		"  ringprof script --time 2,2.1 | less\n"
		"  ringprof script -F comm,tid,time\n"
		"  ringprof script --event call -F tid,trace\n"
		"  ringprof script -F +srcline --focus '^parse_'\n",
	.run = run,
};
