// SPDX-License-Identifier: GPL-2.0-only
#include "export/flamegraph.h"

#include <time.h>

#include "base/clock.h"
#include "export/export.h"
#include "export/output.h"
#include "profile/summary.h"

char *flamegraph_subtitle(const struct flamegraph_side *sides, size_t count)
{
	const struct view *view = sides[count - 1].view;
	time_t seconds = (time_t)(view->start / NS_PER_S);
	uint64_t step = view->profile->time_step, lost = 0;
	struct bytes text = { 0 };
	char date[64] = "";
	struct tm local;

	text_append(&text, "", view->kind);
	if (count > 1) {
		text_append(&text, ", ", "old against new");
	} else if (!profile_is_folded(view->profile)) {
		if (localtime_r(&seconds, &local))
			strftime(date, sizeof(date), "%F %T %Z", &local);
		text_append(&text, ", ", text_duration(view->end - view->start).text);
		text_append(&text, " from ", date);
		if (step)
			text_append(&text, ", in steps of ", text_duration(step).text);
	}
	for (size_t i = 0; i < count; i++)
		lost += tallies_lost(sides[i].view->profile->tallies);
	if (lost)
		text_append(&text, "; samples or records lost: ", text_count(lost).text);
	return text_finish(&text);
}

static size_t count_folded(const struct flamegraph_side *sides, size_t count)
{
	size_t folded = 0;

	for (size_t i = 0; i < count; i++)
		folded += profile_is_folded(sides[i].view->profile);
	return folded;
}

enum measure flamegraph_measure(const struct flamegraph_side *sides, size_t count)
{
	enum measure measure = sides[0].view->measure;

	return measure == MEASURE_SAMPLED && count > 1 && !count_folded(sides, count) ?
		       MEASURE_DURATION :
		       measure;
}

struct paths flamegraph_paths(const struct flamegraph_side *sides, size_t count)
{
	return (struct paths){ .by_module = count == 1,
			       .threads_are_functions = count_folded(sides, count) };
}

static void write_html(const struct view *view, FILE *out)
{
	flamegraph_write_html(&(struct flamegraph_side){ view, 1 }, 1, out);
}

static void write_svg(const struct view *view, FILE *out)
{
	flamegraph_write_svg(&(struct flamegraph_side){ view, 1 }, 1, out);
}

const struct export_format flamegraph_format = {
	.name = "flamegraph",
	.patterns = { "*.html", "*.htm" },
	.files = { { .write = write_html } },
	.in_order = true,
	.only_sums = true,
	.details = DETAIL_TASKS | DETAIL_TIMES,
};

const struct export_format svg_format = {
	.name = "svg",
	.patterns = { "*.svg" },
	.files = { { .write = write_svg } },
	.only_sums = true,
};

bool flamegraph_write_difference(const struct flamegraph_side sides[2], const char *path,
				 struct error *error)
{
	bool is_still = export_format_for_path(path) == &svg_format;
	struct output output;
	bool done = output_init(&output, path, error);

	if (done) {
		(is_still ? flamegraph_write_svg : flamegraph_write_html)(sides, 2, output.stream);
		done = output_commit(&output, error);
	}
	output_deinit(&output);
	return done;
}
