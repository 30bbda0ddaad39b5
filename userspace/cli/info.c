// SPDX-License-Identifier: GPL-2.0-only
#include "report/info.h"
#include "cli/command.h"

static const struct option_row options[] = {
	{ "json", 0, NULL, option_set_flag, .help = "print one JSON object" },
	{ 0 },
};

static int run(void *request, char **paths, int count)
{
	const bool *json = request;
	struct profile profile;
	struct error error;

	if (!command_read_profiles(&profile, paths, count, &error) ||
	    !command_require_recording(&profile, "describe the recording", &error))
		return command_fail(&error);
	(*json ? info_print_json : info_print)(&profile, stdout);
	return EXIT_SUCCESS;
}

const struct command info_command = {
	.name = "info",
	.summary = "say what a profile holds, and what was lost or cut",
	.usage = "[--json] [FILE..]",
	.description = "Says where and how a profile was recorded, how many samples were lost, "
		       "how many stacks are complete, which binaries cut the others and what "
		       "would help. It repeats the recording's warnings. " FILES_HELP,
	.groups = { { "Options", options, 0 }, INPUT_GROUP },
	.examples = "  ringprof info\n"
		    "  ringprof info --json night.rprof | jq .lost\n",
	.guide = "troubleshooting.md",
	.request = &(bool){ false },
	.run = run,
};
