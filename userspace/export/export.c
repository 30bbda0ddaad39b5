// SPDX-License-Identifier: GPL-2.0-only
#include "export/export.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "export/encode.h"
#include "export/output.h"

extern const struct export_format flamegraph_format, svg_format, folded_format, pprof_format,
	speedscope_format, firefox_format, chrome_format, callgrind_format, ctf_format,
	syscap_format, zipkin_format;

const struct export_format *const export_formats[] = {
	&flamegraph_format, &svg_format,     &folded_format, &pprof_format,
	&speedscope_format, &firefox_format, &chrome_format, &callgrind_format,
	&ctf_format,	    &syscap_format,  &zipkin_format, NULL,
};

/* No viewer opens more samples, and without a limit one sample's weight could fill any disk. */
enum { MAX_REPEATS = 100 * 1000 * 1000 };

const struct export_format *export_format_named(const char *name)
{
	for (size_t i = 0; export_formats[i]; i++)
		if (!strcmp(export_formats[i]->name, name))
			return export_formats[i];
	return NULL;
}

const struct export_format *export_format_for_path(const char *path)
{
	for (size_t i = 0; export_formats[i]; i++) {
		const struct export_format *format = export_formats[i];

		for (size_t k = 0; k < ARRAY_SIZE(format->patterns) && format->patterns[k]; k++)
			if (!fnmatch(format->patterns[k], path, FNM_CASEFOLD) ||
			    !fnmatch(format->patterns[k], text_base_name(path), FNM_CASEFOLD))
				return format;
	}
	return NULL;
}

static bool check_repeats(const struct export_format *format, const struct view *view,
			  struct error *error)
{
	uint64_t period = export_sample_unit(view), left = MAX_REPEATS;

	vec_for_each(event, &view->events) {
		if (!export_is_sample(view, *event))
			continue;
		if (__builtin_sub_overflow(left, (*event)->weight / period, &left)) {
			error_set(error, "cannot export as %s: that would take over %s samples",
				  format->name, text_count(MAX_REPEATS).text);
			return error_advise(error, "Narrow it with --time, or use -f pprof.");
		}
	}
	return true;
}

static bool is_own_file(const struct export_format *format, const char *name)
{
	for (size_t i = 0; i < EXPORT_MAX_FILES && format->files[i].name; i++)
		if (!strcmp(format->files[i].name, name))
			return true;
	return false;
}

/* Readers take every file in the directory for a part of the export. */
static bool check_directory(const struct export_format *format, const char *path,
			    struct error *error)
{
	DIR *directory = opendir(path);
	const struct dirent *item;

	if (!directory) {
		error_set(error, "cannot write the directory %s: %s", path, strerror(errno));
		return error_advise(error,
				    "Give -o a new directory in a place that you can write.");
	}
	while ((item = readdir(directory)))
		if (item->d_name[0] != '.' && !is_own_file(format, item->d_name))
			break;
	closedir(directory);
	if (!item)
		return true;
	error_set(error, "cannot write the directory %s: it holds other files", path);
	return error_advise(error, "Give -o a new or empty directory.");
}

/* Replaces no file until all are written. */
static bool write_files(const struct export_format *format, const struct view *view,
			const char *path, struct error *error)
{
	struct output outputs[EXPORT_MAX_FILES] = { 0 };
	size_t count = 0;
	bool done = true;

	for (; done && count < EXPORT_MAX_FILES && format->files[count].write; count++) {
		const struct export_file *file = &format->files[count];
		char *name =
			file->name ? alloc_printf("%s/%s", path, file->name) : alloc_string(path);

		done = output_init(&outputs[count], name, error);
		if (done) {
			file->write(view, outputs[count].stream);
			done = output_flush(&outputs[count], error);
		}
		free(name);
	}
	for (size_t i = 0; i < count; i++) {
		done = done && output_commit(&outputs[i], error);
		output_deinit(&outputs[i]);
	}
	return done;
}

bool export_write(const struct export_format *format, const struct view *view, const char *path,
		  struct error *error)
{
	if (format->check && !format->check(view, error))
		return false;
	if (format->unweighted && !check_repeats(format, view, error))
		return false;
	if (!export_is_directory(format))
		return write_files(format, view, path, error);

	bool created = mkdir(path, 0777) == 0;

	if (!created && errno != EEXIST) {
		error_set(error, "cannot create the directory %s: %s", path, strerror(errno));
		return error_advise(error,
				    "Give -o a new directory in a place that you can write.");
	}
	if (check_directory(format, path, error) && write_files(format, view, path, error))
		return true;
	if (created)
		rmdir(path);
	return false;
}
