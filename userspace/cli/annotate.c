// SPDX-License-Identifier: GPL-2.0-only
#include "cli/selection.h"
#include "report/annotation.h"

struct request {
	struct selection selection;
	struct code_files files;
	struct heat heat;
	struct disassembly disassembly;
	bool instructions, json;
};

static const struct option_row options[] = {
	{ "asm", 0, NULL, STORE(struct request, instructions), "show the instructions too" },
	{ "json", 0, NULL, STORE(struct request, json), "print one JSON object, hottest first" },
	{ 0 },
};

static int run(void *context, char **words, int count)
{
	struct request *request = context;
	struct annotation annotation = { .heat = &request->heat, .texts = &request->files.texts };
	struct terminal terminal;
	struct error error;

	if (!count)
		return command_misused("name a function or a source file to annotate");
	if (!selection_load(&request->selection, words + 1, count - 1, &error) ||
	    !command_require_recording(&request->selection.profile, "annotate", &error) ||
	    !heat_init(&request->heat, &request->selection.view, words[0], &error))
		return command_fail(&error);
	/* Lines need no binary, but one that is named is always checked. */
	if (request->instructions || request->files.binary) {
		if (!disassembly_init(&request->disassembly, &request->heat, request->files.binary,
				      &error))
			return command_fail(&error);
		if (*error.message)
			warning_print("%s", error.message);
	}
	annotation.disassembly = request->instructions ? &request->disassembly : NULL;
	terminal_init(&terminal, stdout);
	if (request->json)
		annotation_print_json(&annotation, stdout);
	else
		annotation_print(&annotation, &terminal);
	return EXIT_SUCCESS;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "show a function's hot lines and instructions",
	.usage = "[OPTION..] [FILTER..] FUNCTION|SOURCE [FILE..]",
	.description =
		"Shows the lines of a function or a source file with the highest Total, then its text "
		"with each line's share. Self includes code inlined there; Total adds "
		"what was called. Part of a name will do if only one matches; it is a "
		"failure if none or several do. " FILES_HELP,
	.groups = { { "Options", options, 0 },
		    { NULL, code_file_options, offsetof(struct request, files) },
		    INPUT_GROUP,
		    FILTER_GROUP(struct request, selection.filter) },
	.examples = "  ringprof annotate parse_header\n"
		    "  ringprof annotate src/parser.c\n"
		    "  ringprof annotate --asm --binary build/app --source-dir . Parser::next\n",
	.guide = "reports.md",
	.request = &(struct request){ .json = false },
	.run = run,
};
