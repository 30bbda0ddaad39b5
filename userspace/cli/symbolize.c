// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/symbolize.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/command.h"
#include "export/output.h"
#include "profile/writer.h"
#include "symbols/debuginfod.h"

struct request {
	struct word_list directories;
	bool use_debuginfod;
	const char *output;
};

static void show_refusal(void *shown, const char *path, const char *build_id)
{
	struct interner *paths = shown;
	size_t known = paths->entries.count;

	if (interner_add(paths, path, strlen(path)) == known)
		warning_print(
			"refused %s: it is from another build (its build id, %s, does not match)",
			path, build_id[0] ? build_id : "none");
}

static int take_directory(const struct option_use *use)
{
	char *path = realpath(use->value, NULL);
	struct stat status;
	struct error error;

	if (path)
		vec_push((struct word_list *)use->target, path);
	if (path && !stat(path, &status) && !S_ISDIR(status.st_mode))
		errno = ENOTDIR;
	else if (path && !access(path, X_OK))
		return 0;
	error_set(&error, "cannot search %s: %s", use->value, strerror(errno));
	error_advise(&error, "Give --debug-dir the directory that holds the debug files.");
	return command_fail(&error);
}

static const struct option_row option_rows[] = {
	{ "output", 'o', "OUT", STORE(struct request, output),
	  "where to write, with mode 0600 and only on success; it may be FILE, "
	  "or - for standard output" },
	{ "debug-dir", 0, "DIR", take_directory, TARGET(struct request, directories),
	  "search DIR before /usr/lib/debug; it may hold debug files or unstripped binaries "
	  "under any names, or a .build-id tree; may be repeated" },
	{ "debuginfod", 0, NULL, STORE(struct request, use_debuginfod),
	  "download what is missing; nothing else uses the network" },
	{ 0 },
};

static bool write_named(struct profile *profile, struct request *request, struct output *output,
			struct error *error)
{
	struct interner refused = { 0 };
	struct resolver_options options = { .search = { .opener = &opener_direct,
							.download = debuginfod_fetch,
							.refused = show_refusal,
							.context = &refused } };

	if (request->use_debuginfod && !debuginfod_start(error))
		return false;
	vec_push(&request->directories, NULL);
	options.search.directories = (const char *const *)request->directories.items;
	symbolize(profile, &options);
	if (output->file.temporary)
		fchmod(output->file.fd, 0600);
	return profile_write(profile, fileno(output->stream), output->name, error) &&
	       output_commit(output, error);
}

static int run(void *context, char **paths, int count)
{
	struct request *request = context;
	struct output output = { 0 };
	struct profile profile;
	struct error error;

	if (!request->output)
		return command_misused("no output was named: give -o OUT");
	if (!strcmp(request->output, "-") && isatty(STDOUT_FILENO))
		return command_misused("a profile cannot be written to a terminal");

	bool done = command_read_profiles(&profile, paths, count, &error) &&
		    command_require_recording(&profile, "symbolize the profile", &error) &&
		    profile_require_architecture(&profile, "symbolize the profile", &error) &&
		    output_init(&output, request->output, &error) &&
		    write_named(&profile, request, &output, &error);

	output_deinit(&output);
	return done ? EXIT_SUCCESS : command_fail(&error);
}

const struct command symbolize_command = {
	.name = "symbolize",
	.summary = "add names and lines to a profile from debug files",
	.usage = "[OPTION..] -o OUT [FILE..]",
	.description = "Adds function names, inlined functions and lines to a profile that was "
		       "recorded without them. Files are matched by build id: one from another "
		       "build is refused. Names that the profile has are kept. " FILES_HELP,
	.groups = { { "Options", option_rows, 0 }, INPUT_GROUP },
	.notes = "Environment:\n"
		 "  DEBUGINFOD_URLS     the servers that --debuginfod asks\n"
		 "  DEBUGINFOD_TIMEOUT  the seconds of silence after which one is given up (5)\n",
	.examples = "  ringprof symbolize --debug-dir build -o named.rprof server.rprof\n"
		    "  ringprof symbolize --debuginfod -o profile.rprof profile.rprof\n",
	.guide = "names.md",
	.request = &(struct request){ .output = NULL },
	.run = run,
};
