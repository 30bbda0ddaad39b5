// SPDX-License-Identifier: GPL-2.0-only
#include "report/info.h"
#include "cli/command.h"

static int run(int argc, char **argv)
{
	static const struct option options[] = { { "json", no_argument, NULL, 'j' }, { 0 } };
	bool json = false;
	int option, status = EXIT_SUCCESS;

	while ((option = command_next_option(argc, argv, "", options, &status)) != OPTION_END) {
		if (option == OPTION_STOP)
			return status;
		json = true;
	}

	struct profile profile;
	struct error error;

	profile_init(&profile);
	if (!command_read_profiles(&profile, argv + optind, argc - optind, &error))
		status = command_fail(&error);
	else if (json)
		info_print_json(&profile, stdout);
	else
		info_print(&profile, stdout);
	profile_deinit(&profile);
	return status;
}

const struct command info_command = {
	.name = "info",
	.summary = "say what a profile holds, and what was lost or cut",
	.help = "Usage: ringprof info [--json] [FILE..]\n"
		"\n"
		"Says where and how a profile was recorded, how many samples were lost, how many\n"
		"stacks are complete, which binaries cut the others and what would help.\n"
		"FILE is " DEFAULT_PROFILE " unless named; - is standard input.\n"
		"\n"
		"Options:\n"
		"  --json    print one JSON object\n"
		"\n"
		"Examples:\n"
		"  ringprof info\n"
		"  ringprof info --json night.rprof | jq .lost\n",
	.run = run,
};
