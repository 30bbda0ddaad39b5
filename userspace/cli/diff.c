// SPDX-License-Identifier: GPL-2.0-only
#include "report/diff.h"

#include <math.h>

#include "base/text.h"
#include "cli/selection.h"
#include "export/flamegraph.h"
#include "profile/reader.h"
#include "report/header.h"

struct request {
	struct filter filter;
	struct ordering ordering;
	struct comparison comparison;
	struct diff diff;
	struct word_list warnings;
	struct {
		char **paths;
		int count;
	} sides[SIDE_COUNT];
	const char *flamegraph;
	const char *damaged; /* the path of such a profile, or NULL */
	double fail_above;
	bool json;
};

static const struct option_row options[] = {
	{ "shares", 0, NULL, STORE(struct request, comparison.shares),
	  "compare shares of the total, for runs of unequal work" },
	{ "fail-above", 0, "PERCENT", option_set_percent, TARGET(struct request, fail_above),
	  "exit 1 if a marked function, or the total, grew by more of its old value, "
	  "or if a profile is cut or damaged",
	  .most = 1000000 },
	{ "flamegraph", 0, "OUT", STORE(struct request, flamegraph),
	  "also draw the difference, as a page, or if OUT ends in .svg as a picture" },
	{ "limit", 'n', "ROWS", option_set_limit, TARGET(struct request, diff.limit),
	  "at most so many; 0 for all (on a terminal: 30)" },
	{ "min-percent", 0, "P", option_set_percent, TARGET(struct request, diff.min_percent),
	  "ignore functions below this share on both sides, also for --fail-above", .most = 100 },
	{ "json", 0, NULL, STORE(struct request, json), "print one JSON object" },
	{ 0 },
};

static bool take_sides(struct request *request, char **paths, int count)
{
	static char *defaults[] = { DEFAULT_PROFILE ".old", DEFAULT_PROFILE };
	int divider = 0;

	if (!count) {
		paths = defaults;
		count = ARRAY_SIZE(defaults);
	}
	while (divider < count && strcmp(paths[divider], "vs") != 0)
		divider++;

	bool divided = divider < count;
	int first_new = divided ? divider + 1 : 1;

	request->sides[SIDE_OLD].paths = paths;
	request->sides[SIDE_OLD].count = divided ? divider : 1;
	request->sides[SIDE_NEW].paths = paths + first_new;
	request->sides[SIDE_NEW].count = count - first_new;
	return divided ? divider && first_new < count : count == 2;
}

static bool load(const struct request *request, char **paths, int count, unsigned details,
		 struct selection *selection, struct error *error)
{
	*selection = (struct selection){ request->filter, .only_sums = true, .details = details };
	return selection_read(selection, paths, count, error);
}

static void note_warnings(struct request *request, const char *path, const struct view *view)
{
	struct word_list warnings = { 0 };

	if (!view->events.count)
		vec_push(&warnings,
			 alloc_string("It has no such events, or the filters leave none."));
	header_find_warnings(view, &warnings);
	vec_for_each(warning, &warnings) {
		char *text = alloc_printf("%s: %s", path, *warning);

		text_sanitize(text);
		vec_push(&request->warnings, text);
	}
	word_list_deinit(&warnings);
}

static bool add_run(struct request *request, enum side side, char *path, struct error *error)
{
	struct selection run;
	struct grouping grouping = { 0 };
	const struct word_list *keys = &request->ordering.keys;
	bool added = load(request, &path, 1,
			  DETAIL_WEIGHTS | (grouping_needs_tasks(keys) ? DETAIL_TASKS : 0), &run,
			  error) &&
		     grouping_init(&grouping, &run.view, keys, false, error) &&
		     comparison_add_run(&request->comparison, side, &grouping, error);

	if (added)
		note_warnings(request, path, &run.view);
	if (profile_is_damaged(&run.profile))
		request->damaged = path;
	grouping_deinit(&grouping);
	view_deinit(&run.view);
	profile_deinit(&run.profile);
	return added;
}

/* Runs are compared one at a time, but drawn from each side's merged profiles. */
static bool draw(const struct request *request, struct error *error)
{
	struct selection merged[SIDE_COUNT];
	struct flamegraph_side sides[SIDE_COUNT];

	for (int i = 0; i < SIDE_COUNT; i++) {
		if (!load(request, request->sides[i].paths, request->sides[i].count, 0, &merged[i],
			  error))
			return false;
		sides[i] =
			(struct flamegraph_side){ &merged[i].view, 1.0 / request->sides[i].count };
	}
	if (request->comparison.folded_runs)
		sides[SIDE_OLD].scale *=
			(double)merged[SIDE_NEW].view.unit / (double)merged[SIDE_OLD].view.unit;
	if (request->comparison.shares && merged[SIDE_OLD].view.weight)
		sides[SIDE_OLD].scale = sides[SIDE_NEW].scale *
					(double)merged[SIDE_NEW].view.weight /
					(double)merged[SIDE_OLD].view.weight;
	return flamegraph_write_difference(sides, request->flamegraph, error);
}

static bool passes(const struct request *request, const struct change *change, struct error *error)
{
	double percent = change_percent(change);

	if (!change->significant || percent <= request->fail_above)
		return true;
	if (isinf(percent))
		error_set(error, "regression: %s is new", change->name);
	else
		error_set(error, "regression: %s grew by %.1f%%, and --fail-above is %g%%",
			  change == &request->comparison.total ? "the total" : change->name,
			  percent, request->fail_above);
	return error_advise(error, "See where with 'ringprof annotate', or --flamegraph.");
}

static bool check_regressions(const struct request *request, struct error *error)
{
	const struct comparison *comparison = &request->comparison;

	/* What is missing could hide a regression on the new side, and feign one on the old. */
	if (request->damaged && isfinite(request->fail_above)) {
		error_set(error, "cannot judge --fail-above: %s is cut or damaged",
			  request->damaged);
		return error_advise(error, "Copy the file again, or make a new recording.");
	}
	vec_for_each(change, &comparison->changes)
		if (change_reaches(comparison, change, request->diff.min_percent) &&
		    !passes(request, change, error))
			return false;
	return comparison->shares || passes(request, &comparison->total, error);
}

static bool compare(struct request *request, struct error *error)
{
	enum { TERMINAL_LIMIT = 30 };
	struct comparison *comparison = &request->comparison;
	struct diff *diff = &request->diff;

	comparison->inclusive =
		request->ordering.order && !strcmp(request->ordering.order, "total");
	for (int side = 0; side < SIDE_COUNT; side++)
		for (int i = 0; i < request->sides[side].count; i++)
			if (!add_run(request, side, request->sides[side].paths[i], error))
				return false;
	comparison_judge(comparison);
	if (comparison->folded_runs && comparison->folded_runs < comparison->runs.count &&
	    !comparison->shares)
		vec_push(&request->warnings,
			 alloc_string(
				 "Folded stacks do not state their rate, so this compares samples: "
				 "unless the rates were equal, use --shares."));
	/* This comes first, since whoever reads the table may stop us by closing the pipe. */
	bool is_drawn = !request->flamegraph || draw(request, error);

	terminal_init(&diff->terminal, stdout);
	diff->comparison = comparison;
	diff->warnings = &request->warnings;
	if (!diff->limit)
		diff->limit = diff->terminal.width && !request->json ? TERMINAL_LIMIT : SIZE_MAX;
	if (!request->flamegraph || strcmp(request->flamegraph, "-") != 0)
		(request->json ? diff_print_json : diff_print)(diff);
	fflush(stdout);
	return is_drawn && check_regressions(request, error);
}

static int run(void *context, char **paths, int count)
{
	struct request *request = context;
	struct error error;

	if (!take_sides(request, paths, count))
		return command_misused("name two profiles, or several runs as OLD.. vs NEW..");
	return compare(request, &error) ? EXIT_SUCCESS : command_fail(&error);
}

const struct command diff_command = {
	.name = "diff",
	.summary = "show what got slower or faster between recordings",
	.usage = "[OPTION..] [FILTER..] [OLD NEW | OLD.. vs NEW..]",
	.description = "Compares the total time, and each function's own, matched by name. A * "
		       "marks a change that exceeds sampling noise and, given several runs a "
		       "side, the spread between runs. "
		       "By default it compares " DEFAULT_PROFILE ".old with " DEFAULT_PROFILE ".",
	.groups = { { "Options", ordering_options, offsetof(struct request, ordering) },
		    { NULL, options, 0 },
		    INPUT_GROUP,
		    FILTER_GROUP(struct request, filter) },
	.examples = "  ringprof diff\n"
		    "  ringprof diff --flamegraph diff.html before.rprof after.rprof\n"
		    "  ringprof diff --fail-above 10 main-*.rprof vs branch-*.rprof\n",
	.guide = "comparing.md",
	.request = &(struct request){ .fail_above = INFINITY },
	.run = run,
};
