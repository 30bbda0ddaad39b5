// SPDX-License-Identifier: GPL-2.0-only
#include <sys/stat.h>
#include <unistd.h>

#include "cli/selection.h"
#include "cli/suggest.h"
#include "export/export.h"
#include "profile/format.h"

struct request {
	const struct export_format *format;
	const char *path;
};

static int reject_format(const char *name)
{
	struct suggestion suggestion = { .typed = name };
	char known[256] = "";

	for (size_t i = 0; export_formats[i]; i++) {
		size_t used = strlen(known);

		suggestion_offer(&suggestion, export_formats[i]->name);
		snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "",
			 export_formats[i]->name);
	}
	if (suggestion.best)
		return command_misused("unknown format '%s': did you mean '%s'?", name,
				       suggestion.best);
	return command_misused("unknown format '%s': there are %s", name, known);
}

/* A recording cannot be made again, so a slip such as `-o profile.rprof` must not cost one. */
static bool holds_profile(const char *path)
{
	char magic[sizeof(SEGMENT_MAGIC)] = "";
	struct stat status;
	FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;

	if (!file)
		return false;

	bool found = fread(magic, sizeof(magic) - 1, 1, file) && !strcmp(magic, SEGMENT_MAGIC);

	fclose(file);
	return found;
}

/* Returns the exit status for a request that cannot be met, or 0. */
static int check_request(const struct request *request)
{
	const struct export_format *format = request->format;
	bool standard = !strcmp(request->path, "-");

	if (!format && standard)
		return command_misused(
			"no format: give -f FORMAT, or -o with a name that implies one");
	if (!format && strstr(request->path, ".json"))
		return command_misused(
			"'%s' could be several formats: add -f firefox, chrome, speedscope or zipkin",
			request->path);
	if (!format)
		return command_misused("cannot tell the format from the name '%s': add -f FORMAT",
				       request->path);
	if (standard && export_is_directory(format))
		return command_misused("%s is a directory: name it with -o", format->name);
	if (standard && format->binary && isatty(STDOUT_FILENO))
		return command_misused("%s is binary, so not for a terminal: name a file with -o",
				       format->name);
	if (!standard && holds_profile(request->path))
		return command_misused("will not overwrite the profile %s: -o names the output",
				       request->path);
	return EXIT_SUCCESS;
}

static int export(struct selection *selection, int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, 'f' },
		{ "output", required_argument, NULL, 'o' },
		FILTER_OPTIONS,
		{ 0 },
	};
	struct request request = { .path = "-" };
	struct error error;
	int option, status = EXIT_SUCCESS;

	while ((option = selection_next_option(selection, argc, argv, "f:o:", options, &status)) !=
	       OPTION_END) {
		if (option == OPTION_STOP)
			return status;
		if (option == 'o') {
			request.path = optarg;
			continue;
		}
		request.format = export_format_named(optarg);
		if (!request.format)
			return reject_format(optarg);
	}
	if (!request.format)
		request.format = export_format_for_path(request.path);
	status = check_request(&request);
	if (status || !request.format)
		return status;

	selection->sorted = request.format->in_order;
	selection->filter.many_kinds = request.format->many_kinds;
	if (!selection_load(selection, argv + optind, argc - optind, &error) ||
	    !export_write(request.format, &selection->view, request.path, &error))
		return command_fail(&error);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	struct selection selection = { 0 };
	int status = export(&selection, argc, argv);

	selection_deinit(&selection);
	return status;
}

const struct command export_command = {
	.name = "export",
	.summary = "draw a flame graph, or convert a profile for another viewer",
	.help = "Usage: ringprof export [-f FORMAT] [-o OUT] [FILTER..] [FILE..]\n"
		"\n"
		"Writes profiles, merged, as a flame graph or in another program's format.\n"
		"FILE is " DEFAULT_PROFILE " unless named; - is standard input.\n"
		"\n"
		"Options:\n"
		"  -f, --format FORMAT   one of those below; without it, OUT's name decides\n"
		"  -o, --output OUT      where to write; by default, standard output\n"
		"\n"
		"Formats:\n"
		"  flamegraph  .html             any browser; one file that works offline\n"
		"  folded      .folded           flamegraph.pl, inferno, grep and awk\n"
		"  pprof       .pb.gz, .pprof    go tool pprof, Pyroscope\n"
		"  speedscope  .speedscope.json  speedscope\n"
		"  firefox     .firefox.json     the Firefox Profiler\n"
		"  chrome      .trace.json       Perfetto\n"
		"  callgrind   .callgrind        KCachegrind, callgrind_annotate\n"
		"  ctf         .ctf              babeltrace2; OUT is a directory\n"
		"  syscap      .syscap           Sysprof\n"
		"  zipkin      .zipkin.json      Zipkin, Jaeger; spans only\n"
		"\n" FILTER_HELP "\n"
		"Examples:\n"
		"  ringprof export -o flames.html\n"
		"  ringprof export -f folded --comm nginx | grep malloc\n"
		"  ringprof export --event wall -o wall.html\n"
		"  ringprof export -o cpu.pb.gz monday.rprof tuesday.rprof\n",
	.run = run,
};
