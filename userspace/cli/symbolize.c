// SPDX-License-Identifier: GPL-2.0-only
#include "symbols/symbolize.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "export/output.h"
#include "profile/writer.h"
#include "symbols/debuginfod.h"

struct request {
	VEC(char *) directories;
	bool use_debuginfod;
	const char *output;
};

static uint64_t next_progress_time;

static void show_progress(const struct symbolize_progress *progress, const char *path)
{
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (now < next_progress_time)
		return;
	next_progress_time = now + NS_PER_S;
	fprintf(stderr, "ringprof: naming %s: %s of %s addresses done\n", text_basename(path),
		text_count(progress->done).text, text_count(progress->total).text);
}

static void show_lack(const char *path, const char *build_id, size_t frames)
{
	if (build_id[0])
		warning_print("%s: nameless addresses: %s; they need the debug file of build %s",
			      path, text_count(frames).text, build_id);
	else
		warning_print(
			"%s: nameless addresses: %s; it has no build id to match a debug file by (link it with --build-id)",
			path, text_count(frames).text);
}

static void show_refusal(void *shown, const char *path, const char *build_id)
{
	struct interner *paths = shown;
	size_t known = paths->entries.count;

	if (interner_add(paths, path, strlen(path)) == known)
		warning_print(
			"refused %s: it is from another build (its build id, %s, does not match)",
			path, build_id[0] ? build_id : "none");
}

static bool add_directory(struct request *request, const char *name, struct error *error)
{
	char *path = realpath(name, NULL);
	struct stat status;

	if (path)
		vec_push(&request->directories, path);
	if (path && !stat(path, &status) && !S_ISDIR(status.st_mode))
		errno = ENOTDIR;
	else if (path && !access(path, X_OK))
		return true;
	error_set(error, "cannot search %s: %s", name, strerror(errno));
	return error_advise(error, "Give --debug-dir the directory that holds the debug files.");
}

static bool improve(struct profile *profile, struct request *request, struct error *error)
{
	static const struct symbolize_observer observer = { show_progress, show_lack };
	struct interner refused = { 0 };

	if (request->use_debuginfod && !debuginfod_start(error))
		return false;
	vec_push(&request->directories, NULL);

	struct resolver_options options = {
		.opener = &opener_direct,
		.debug_directories = (const char *const *)request->directories.items,
		.use_debuginfod = request->use_debuginfod,
		.refused = show_refusal,
		.context = &refused,
	};

	next_progress_time = clock_ns(CLOCK_MONOTONIC) + NS_PER_S;

	struct symbolize_progress result = symbolize(profile, &options, &observer);

	fprintf(stderr, "ringprof: addresses: %s gained names, %s more gained lines, %s nameless\n",
		text_count(result.named).text, text_count(result.detailed).text,
		text_count(result.nameless).text);
	interner_deinit(&refused);
	return true;
}

static bool write_profile(struct profile *profile, struct output *output, struct error *error)
{
	int fd = fileno(output->stream);

	if (output->temporary)
		fchmod(fd, 0600);
	return profile_write(profile, fd, output->name, error) && output_commit(output, error);
}

static int perform(struct request *request, char **paths, int count)
{
	struct output output = { 0 };
	struct profile profile;
	struct error error;

	if (!request->output)
		return command_misused("no output was named: give -o OUT");
	if (!strcmp(request->output, "-") && isatty(STDOUT_FILENO))
		return command_misused("a profile cannot be written to a terminal");
	profile_init(&profile);

	bool done = command_read_profiles(&profile, paths, count, &error) &&
		    output_init(&output, request->output, &error) &&
		    improve(&profile, request, &error) && write_profile(&profile, &output, &error);

	output_deinit(&output);
	profile_deinit(&profile);
	return done ? EXIT_SUCCESS : command_fail(&error);
}

static int parse_and_perform(struct request *request, int argc, char **argv)
{
	static const struct option options[] = { { "debug-dir", required_argument, NULL, 'D' },
						 { "debuginfod", no_argument, NULL, 'N' },
						 { "output", required_argument, NULL, 'o' },
						 { 0 } };
	int option, status = EXIT_SUCCESS;
	struct error error;

	while ((option = command_next_option(argc, argv, "o:", options, &status)) != OPTION_END) {
		if (option == OPTION_STOP)
			return status;
		if (option == 'o')
			request->output = optarg;
		else if (option == 'N')
			request->use_debuginfod = true;
		else if (!add_directory(request, optarg, &error))
			return command_fail(&error);
	}
	return perform(request, argv + optind, argc - optind);
}

static int run(int argc, char **argv)
{
	struct request request = { 0 };
	int status = parse_and_perform(&request, argc, argv);

	vec_for_each(directory, &request.directories)
		free(*directory);
	vec_free(&request.directories);
	return status;
}

const struct command symbolize_command = {
	.name = "symbolize",
	.summary = "add names and lines to a profile from debug files",
	.help = "Usage: ringprof symbolize [--debug-dir DIR].. [--debuginfod] -o OUT [FILE..]\n"
		"\n"
		"Adds function names, inlined functions and lines to a profile that was recorded\n"
		"without them. Files are matched by build id: one from another build is refused.\n"
		"Names that the profile has are kept. FILE is " DEFAULT_PROFILE " unless named.\n"
		"\n"
		"Options:\n"
		"  -o, --output OUT   where to write; it may be FILE, or - for standard output\n"
		"  --debug-dir DIR    search DIR before /usr/lib/debug; it may hold debug files or\n"
		"                     unstripped binaries, under any names, or a .build-id tree\n"
		"  --debuginfod       download what is missing from the servers in DEBUGINFOD_URLS\n"
		"\n"
		"Examples:\n"
		"  ringprof symbolize --debug-dir build -o named.rprof server.rprof\n"
		"  ringprof symbolize --debuginfod -o profile.rprof profile.rprof\n",
	.run = run,
};
