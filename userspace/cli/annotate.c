// SPDX-License-Identifier: GPL-2.0-only
#include "cli/code_namer.h"
#include "cli/selection.h"
#include "report/annotation.h"

struct request {
	struct selection selection;
	struct search_paths paths;
	bool instructions, json;
};

static const struct option_row options[] = {
	{ "asm", 0, NULL, STORE(struct request, instructions), "show the instructions too" },
	{ "json", 0, NULL, STORE(struct request, json), "print one JSON object, hottest first" },
	{ 0 },
};

static bool show(const struct request *request, const struct heat *heat, struct error *error)
{
	struct source_texts sources = { .directories = &request->paths.source_directories };
	struct annotation annotation = { .heat = heat, .texts = &sources };
	struct disassembly disassembly = { 0 };
	struct terminal terminal;
	bool usable = true;

	/* Lines need no binary, but one that is named is always checked. */
	if (request->instructions || request->paths.binary) {
		usable = disassembly_init(&disassembly, heat, request->paths.binary,
					  &resolver_namer, error);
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

static int run(void *context, char **words, int count)
{
	struct request *request = context;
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

const struct command annotate_command = {
	.name = "annotate",
	.summary = "show a function's hot lines and instructions",
	.usage = "[OPTION..] [FILTER..] FUNCTION|SOURCE [FILE..]",
	.description = "Shows the hottest lines of a function or a source file, then its text "
		       "with each line's share. Self includes code inlined there; Total adds "
		       "what was called. Part of a name will do if only one matches; it is a "
		       "failure if none or several do. " FILES_HELP,
	.groups = { { "Options", options, 0 },
		    { NULL, search_path_options, offsetof(struct request, paths) },
		    FILTER_GROUP(struct request, selection.filter) },
	.examples = "  ringprof annotate parse_header\n"
		    "  ringprof annotate src/parser.c\n"
		    "  ringprof annotate --asm --binary build/app --source-dir . Parser::next\n",
	.guide = "reports.md",
	.request = &(struct request){ .json = false },
	.run = run,
};
