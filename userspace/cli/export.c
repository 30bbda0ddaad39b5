// SPDX-License-Identifier: GPL-2.0-only
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/selection.h"
#include "export/export.h"
#include "export/pprof.h"
#include "profile/format.h"

struct request {
	struct selection selection;
	const struct export_format *format;
	const char *path;
	bool has_labels;
};

static int take_format(const struct option_use *use)
{
	struct request *request = use->target;
	const char *name = use->value;
	struct suggestion suggestion = { .typed = name };
	struct bytes known = { 0 };

	request->format = export_format_named(name);
	if (request->format)
		return 0;
	for (size_t i = 0; export_formats[i]; i++) {
		suggestion_offer(&suggestion, export_formats[i]->name);
		text_append(&known, ", ", export_formats[i]->name);
	}
	if (suggestion.best)
		return command_misused("unknown format '%s': did you mean '%s'?", name,
				       suggestion.best);
	return command_misused("unknown format '%s': there are %s", name, text_finish(&known));
}

static int take_labels(const struct option_use *use)
{
	struct request *request = use->target;
	struct word_list names = { 0 };

	word_list_split(&names, use->value);
	request->has_labels = names.count;
	vec_for_each(name, &names)
		request->has_labels &= pprof_keep_label(*name);
	word_list_deinit(&names);
	if (request->has_labels)
		return 0;
	return option_refuse(use, "choose from host, kernel, cgroup, process, thread, pid and tid");
}

static const struct option_row options[] = {
	{ "format", 'f', "FORMAT", take_format,
	  .help = "one of those below; without it, OUT's name decides" },
	{ "output", 'o', "OUT", STORE(struct request, path),
	  "where to write; by default, or with -, standard output" },
	{ "labels", 0, "NAME,..", take_labels,
	  .help = "for pprof: only the tags and these of host, kernel, cgroup, process, thread, pid "
		  "and tid; without process, its name is the outermost frame" },
	{ 0 },
};

/* A recording cannot be made again, so a slip such as `-o profile.rprof` must not cost one. */
static bool holds_profile(const char *path)
{
	struct stat status;
	int fd = !stat(path, &status) && S_ISREG(status.st_mode) ?
			 open(path, O_RDONLY | O_CLOEXEC) :
			 -1;
	bool found = file_has_magic(fd, SEGMENT_MAGIC);

	close_if_open(fd);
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
	if (request->has_labels && format != export_format_named("pprof"))
		return command_misused("--labels is only for pprof, not for %s", format->name);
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

static int run(void *context, char **paths, int count)
{
	struct request *request = context;
	struct selection *selection = &request->selection;
	struct error error;

	if (!request->format)
		request->format = export_format_for_path(request->path);

	int status = check_request(request);

	if (status || !request->format)
		return status;
	selection->sorted = request->format->in_order;
	selection->only_sums = request->format->only_sums;
	selection->details = request->format->details;
	selection->filter.many_kinds = request->format->many_kinds;
	selection->filter.whole_heap = request->format->whole_heap;
	if (!selection_load(selection, paths, count, &error) ||
	    !export_write(request->format, &selection->view, request->path, &error))
		return command_fail(&error);
	return EXIT_SUCCESS;
}

const struct command export_command = {
	.name = "export",
	.summary = "draw a flame graph, or convert a profile for another viewer",
	.usage = "[-f FORMAT] [-o OUT] [FILTER..] [FILE..]",
	.description = "Writes profiles as a flame graph or in another program's format. An "
		       "existing OUT is replaced only once the new one is whole, and never if it "
		       "is a profile. Binary formats are not written to a terminal. " FILES_HELP,
	.groups = { { "Options", options, 0 },
		    INPUT_GROUP,
		    FILTER_GROUP(struct request, selection.filter) },
	.notes = "Formats (with their viewers, and the names that imply them):\n"
		 "  flamegraph  any browser, offline (.html)\n"
		 "  svg         a still flame graph, for a ticket (.svg)\n"
		 "  folded      flamegraph.pl, inferno, grep and awk (.folded, .collapsed)\n"
		 "  pprof       go tool pprof, Pyroscope (.pb.gz, .pprof)\n"
		 "  callgrind   KCachegrind, callgrind_annotate (.callgrind, callgrind.out.*)\n"
		 "  speedscope  speedscope (.speedscope.json)\n"
		 "  firefox     the Firefox Profiler (.firefox.json)\n"
		 "  chrome      Perfetto (.trace.json)\n"
		 "  ctf         babeltrace2; OUT is a directory (.ctf)\n"
		 "  syscap      Sysprof (.syscap)\n"
		 "  zipkin      Zipkin, Jaeger; spans only (.zipkin.json)\n",
	.examples = "  ringprof export -o flames.html\n"
		    "  ringprof export -f folded --comm nginx | grep malloc\n"
		    "  ringprof export --event wall -o wall.html\n"
		    "  ringprof export -o cpu.pb.gz monday.rprof tuesday.rprof\n",
	.guide = "exports.md",
	.request = &(struct request){ .path = "-" },
	.run = run,
};
