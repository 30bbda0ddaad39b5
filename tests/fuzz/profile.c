// SPDX-License-Identifier: GPL-2.0-only
/*
 * Reads the input as a file, which after a # is folded stacks, and, since checksums shield the
 * decoder from nearly every change to one, as the records of a block. Whatever comes of it must be
 * fit for any report or export.
 */
#include "export/export.h"
#include "profile/decoder.h"
#include "profile/reader.h"
#include "report/info.h"
#include "report/report.h"

#include "input.h"

static void print_report(const struct view *view, size_t choice, FILE *out)
{
	static bool (*const layouts[])(const struct report *) = {
		report_flat,	report_graph,	  report_tree,
		report_callers, report_processes, report_timeline,
	};
	struct grouping grouping;
	struct report report = { .grouping = &grouping,
				 .terminal = { .out = out, .width = choice % 3 ? 0 : 60 },
				 .limit = SIZE_MAX,
				 .json = choice % 2 };

	grouping_init_by(&grouping, view, "function", true);
	report_print(&report, "fuzz", layouts[choice % ARRAY_SIZE(layouts)]);
	grouping_deinit(&grouping);
}

static void print_longest(const struct profile *profile, size_t choice, FILE *out)
{
	struct filter filter = { .longest = true };
	struct grouping grouping;
	struct error error;
	struct view view;
	struct report report = { .grouping = &grouping,
				 .filter = &filter,
				 .terminal.out = out,
				 .limit = 20,
				 .json = choice % 2,
				 .with_stalls = true };

	if (!view_init(&view, profile, &filter, &error))
		return;
	grouping_init_by(&grouping, &view, "function", true);
	report_print(&report, "fuzz", choice % 3 ? report_longest : report_locks);
	grouping_deinit(&grouping);
	view_deinit(&view);
}

static void print_export(struct profile *profile, size_t choice, FILE *out)
{
	size_t count = 1;
	struct error error;
	struct view view;

	while (export_formats[count])
		count++;

	const struct export_format *format = export_formats[choice % count];

	if (!view_init(&view, profile, &(struct filter){ .many_kinds = format->many_kinds },
		       &error))
		return;
	timeline_sort(&view.events, profile);
	/* A format without weights repeats a sample as often as the file says. */
	if (!format->unweighted || view_count(&view, view.weight) < 10000)
		for (size_t i = 0; i < EXPORT_MAX_FILES && format->files[i].write; i++)
			format->files[i].write(&view, out);
	view_deinit(&view);
}

static void show(struct profile *profile, size_t choice)
{
	static FILE *out;
	struct error error;
	struct view view;

	if (!out)
		out = fopen("/dev/null", "we");
	(choice % 2 ? info_print_json : info_print)(profile, out);
	if (view_init(&view, profile, &(struct filter){ 0 }, &error)) {
		print_report(&view, choice, out);
		view_deinit(&view);
	}
	print_longest(profile, choice, out);
	print_export(profile, choice, out);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct profile profile;
	struct decoder decoder;
	struct error error;

	profile_init(&profile);
	if (size && (*data == (uint8_t)*SEGMENT_MAGIC || *data == '#')) {
		FILE *in = fmemopen((void *)data, size, "r");

		profile_read_stream(&profile, in, "input", NULL, &error);
		fclose(in);
	} else {
		decoder_init(&decoder, &profile);
		decoder_begin_segment(&decoder, FORMAT_VERSION);
		decoder_take_block(&decoder, data, size);
		decoder_deinit(&decoder);
	}
	show(&profile, (size_t)hash_bytes(data, size));
	profile_deinit(&profile);
	return 0;
}
