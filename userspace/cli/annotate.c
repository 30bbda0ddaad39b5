// SPDX-License-Identifier: GPL-2.0-only
#include "cli/code_namer.h"
#include "cli/selection.h"
#include "report/annotation.h"

struct request {
	struct selection selection;
	struct word_list source_directories;
	const char *binary;
	bool instructions, json;
};

static void take_option(struct request *request, int option)
{
	request->instructions |= option == 'a';
	request->json |= option == 'j';
	if (option == 'b')
		request->binary = optarg;
	if (option == 's')
		vec_push(&request->source_directories, alloc_string(optarg));
}

static bool show(const struct request *request, const struct heat *heat, struct error *error)
{
	struct source_texts sources = { .directories = &request->source_directories };
	struct annotation annotation = { .heat = heat, .sources = &sources };
	struct disassembly disassembly = { 0 };
	struct terminal terminal;
	bool usable = true;

	/* Lines need no binary, but one that is named is always checked. */
	if (request->instructions || request->binary) {
		usable = disassembly_init(&disassembly, heat, request->binary, &resolver_namer,
					  error);
		if (usable && *error->message)
			warning_print("%s", error->message);
	}
	annotation.disassembly = request->instructions ? &disassembly : NULL;
	terminal_init(&terminal, stdout);
	if (usable && request->json)
		annotation_print_json(&annotation, stdout);
	else if (usable)
		annotation_print(&annotation, &terminal);
	disassembly_deinit(&disassembly);
	source_texts_deinit(&sources);
	return usable;
}

static int annotate(struct request *request, char **words, int count)
{
	struct heat heat = { 0 };
	struct error error;

	if (!count)
		return command_misused("name a function or a source file to annotate");

	bool shown = selection_load(&request->selection, words + 1, count - 1, &error) &&
		     heat_init(&heat, &request->selection.view, words[0], &error) &&
		     show(request, &heat, &error);

	heat_deinit(&heat);
	return shown ? EXIT_SUCCESS : command_fail(&error);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "asm", no_argument, NULL, 'a' },
		{ "binary", required_argument, NULL, 'b' },
		{ "source-dir", required_argument, NULL, 's' },
		{ "json", no_argument, NULL, 'j' },
		FILTER_OPTIONS,
		{ 0 },
	};
	struct request request = { 0 };
	int option, status = EXIT_SUCCESS;

	while ((option = selection_next_option(&request.selection, argc, argv, "", options,
					       &status)) >= 0)
		take_option(&request, option);
	if (option == OPTION_END)
		status = annotate(&request, argv + optind, argc - optind);
	word_list_deinit(&request.source_directories);
	selection_deinit(&request.selection);
	return status;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "show a function's hot lines and instructions",
	.help = "Usage: ringprof annotate [OPTION..] [FILTER..] FUNCTION|SOURCE [FILE..]\n"
		"\n"
		"Shows the hottest lines of a function or a source file, then its text with each\n"
		"line's share. Self includes code inlined there; Total adds what was called.\n"
		"Part of a name will do if only one matches. FILE is " DEFAULT_PROFILE
		" unless named.\n"
		"\n"
		"Options:\n"
		"  --asm                 show the instructions between the lines\n"
		"  --binary PATH         where the binary is now; its build id must match\n"
		"  --source-dir DIR      where the sources are now; may be repeated\n"
		"  --json                print one JSON object, hottest first\n"
		"\n" FILTER_HELP "\n"
		"Examples:\n"
		"  ringprof annotate parse_header\n"
		"  ringprof annotate src/parser.c\n"
		"  ringprof annotate --asm --binary build/app --source-dir . Parser::next\n",
	.run = run,
};
