// SPDX-License-Identifier: GPL-2.0-only
/* doc/comparing.md explains the tests. */
#include "profile/comparison.h"

#include <math.h>

#include "base/clone_suffix.h"
#include "base/text.h"
#include "profile/statistics.h"

/* Together, the chance that a comparison of equal programs marks anything: 1%. */
#define FALSE_ALARM_TOTAL 0.002
#define FALSE_ALARM_FUNCTIONS 0.008

#define WHOLE_RUN SIZE_MAX /* in place of a function's number */

struct adder {
	struct comparison *comparison;
	const struct grouping *grouping;
	uint32_t event_group, group; /* what is being looked up */
};

static bool is_compared(const struct grouping *grouping, enum column_type type)
{
	return !column_is_id(type) && type != COLUMN_FUNCTION &&
	       (type != COLUMN_MODULE || !grouping_has(grouping, COLUMN_FUNCTION));
}

static const char *keep(struct comparison *comparison, const char *text)
{
	return arena_copy(&comparison->arena, text, strlen(text));
}

/* Frees the name, whose first byte is not a part of it. */
static size_t find_change(const struct adder *adder, const char *module, char *name)
{
	struct comparison *comparison = adder->comparison;
	const struct grouping *grouping = adder->grouping;
	const char *values[MAX_COLUMNS];
	struct bytes key = { 0 };
	size_t count = 0;

	vec_append(&key, name, strlen(name) + 1);
	for (size_t i = 0; i < grouping->column_count; i++) {
		enum column_type type = grouping->columns[i].type;
		const char *value =
			grouping_row_value(grouping, adder->event_group, adder->group, i);

		if (!is_compared(grouping, type))
			continue;
		/* A binary that has moved is still the same. */
		values[count] = type == COLUMN_MODULE ? text_base_name(value) : value;
		vec_append(&key, values[count], strlen(values[count]) + 1);
		count++;
	}

	uint32_t id = interner_add(&comparison->names, key.items, key.count);

	if (id == comparison->changes.count) {
		const char *text = comparison->names.entries.items[id].data;
		struct change change = { text + 1, keep(comparison, module),
					 .values = arena_alloc(&comparison->arena,
							       sizeof(values[0]) * (count + 1)) };

		for (size_t i = 0; i < count; i++)
			change.values[i] = text += strlen(text) + 1;
		if (!comparison->has_function)
			change.name = text;
		vec_push(&comparison->changes, change);
	} else if (!*comparison->changes.items[id].module && *module) {
		/* It was first seen in folded stacks. */
		comparison->changes.items[id].module = keep(comparison, module);
	}
	vec_free(&key);
	free(name);
	return id;
}

/* A clone's suffix does not survive a rebuild, and is dropped. */
static size_t find_function(const struct adder *adder, uint32_t entry)
{
	struct comparison *comparison = adder->comparison;
	const struct view *view = adder->grouping->view;
	const struct function *function = view_function(view, entry);
	char where = function->code_type == CODE_KERNEL ? 'k' : 'u';
	size_t id = find_change(adder, function->module,
				alloc_printf("%c%.*s", where,
					     (int)length_without_clone_suffix(function->name),
					     function->name));

	if (function->named || function->code_type == CODE_NONE)
		return id;

	size_t whole = find_change(
		adder, function->module,
		alloc_printf("%c[unnamed in %s]", where, text_base_name(function->module)));
	const char *build_id = profile_string(
		view->profile,
		view->profile->modules.items[view_entry(view, entry)->module].build_id);
	struct change *module = &comparison->changes.items[whole];
	uint64_t build = hash_bytes(build_id, strlen(build_id));

	module->has_one_build =
		(!module->is_module || (module->has_one_build && module->build == build)) &&
		*build_id && !profile_is_of_first_release(view->profile);
	module->is_module = true;
	module->build = build;
	comparison->changes.items[id].part_of = whole + 1;
	return id;
}

/* An event may be a sum of several of one weight. free() the result, which is by share. */
static struct observation *observe_shares(const struct grouping *grouping)
{
	const struct view *view = grouping->view;
	struct observation *shares = alloc_zeroed(grouping->shares.count, sizeof(*shares));

	for (size_t i = 0; i < view->events.count; i++) {
		const struct event *event = view->events.items[i];
		struct observation *share = &shares[grouping->event_shares[i]];
		double weight = (double)event->weight;

		share->sum += weight;
		share->squares += weight * weight / (double)event_count(view->profile, event);
	}
	return shares;
}

/* What recurs within a stack counts once. */
static void observe(struct comparison *comparison, struct run *run, size_t id,
		    const struct observation *share)
{
	struct change *change = &comparison->changes.items[id];

	if (change->last_stack == comparison->stacks)
		return;
	change->last_stack = comparison->stacks;
	while (run->functions.count <= id)
		vec_push(&run->functions, (struct observation){ 0 });
	run->functions.items[id].sum += share->sum;
	run->functions.items[id].squares += share->squares;
}

static void observe_run(struct comparison *comparison, const struct grouping *grouping,
			struct run *run)
{
	struct observation *shares = observe_shares(grouping);
	struct adder adder = { comparison, grouping, 0, 0 };
	struct map known = { 0 }; /* by the two groups: a change plus one */
	struct path path = { 0 };
	uint32_t *entry_of = alloc_zeroed(grouping_group_count(grouping), sizeof(*entry_of));

	for (uint32_t id = 0; comparison->has_function && id < grouping->view->entries.count; id++)
		entry_of[grouping->entry_groups[id]] = id;
	for (size_t i = 0; i < grouping->shares.count; i++) {
		grouping_expand(grouping, &grouping->shares.items[i], &path);
		adder.event_group = grouping->shares.items[i].group;
		comparison->stacks++;
		run->total.sum += shares[i].sum;
		run->total.squares += shares[i].squares;

		/* An event's own keys, such as its thread, are the root of its path and no
		 * function. */
		size_t outermost = MIN(grouping->event_columns > 0, path.count - 1);

		for (size_t at = comparison->inclusive ? outermost : path.count - 1;
		     at < path.count; at++) {
			uint64_t key = (uint64_t)adder.event_group << 32 | path.items[at];

			adder.group = path.items[at];
			if (!map_get(&known, key))
				map_put(&known, key,
					1 + (comparison->has_function ?
						     find_function(&adder, entry_of[adder.group]) :
						     find_change(&adder, "", alloc_string("-"))));

			size_t id = map_get(&known, key) - 1;

			observe(comparison, run, id, &shares[i]);
			if (comparison->changes.items[id].part_of)
				observe(comparison, run, comparison->changes.items[id].part_of - 1,
					&shares[i]);
		}
	}
	free(entry_of);
	vec_free(&path);
	map_deinit(&known);
	free(shares);
}

bool comparison_add_run(struct comparison *comparison, enum side side,
			const struct grouping *grouping, struct error *error)
{
	const struct view *view = grouping->view;
	struct run run = { .side = side, .unit = (double)view->unit };

	if (!comparison->kind) {
		comparison->kind = keep(comparison, view->kind);
		comparison->measure = view->measure;
		comparison->has_function = grouping_has(grouping, COLUMN_FUNCTION);
		for (size_t i = 0; i < grouping->column_count; i++)
			if (is_compared(grouping, grouping->columns[i].type))
				vec_push(&comparison->columns, grouping->columns[i]);
	}
	if (strcmp(comparison->kind, view->kind) != 0 || comparison->measure != view->measure) {
		error_set(error, "cannot compare %s events with %s events", comparison->kind,
			  view->kind);
		return error_advise(error, "Name a kind that every profile has, with --event.");
	}
	observe_run(comparison, grouping, &run);
	vec_push(&comparison->runs, run);
	comparison->run_counts[side]++;
	comparison->folded_runs += profile_is_folded(view->profile);
	return true;
}

static void count_samples(struct observation *observation, double unit)
{
	observation->sum /= unit;
	observation->squares /= unit * unit;
}

/* Folded stacks do not say what time a sample stands for. */
static void compare_samples(struct comparison *comparison)
{
	comparison->measure = MEASURE_COUNT;
	vec_for_each(run, &comparison->runs) {
		count_samples(&run->total, run->unit);
		vec_for_each(function, &run->functions)
			count_samples(function, run->unit);
		run->unit = 1;
	}
}

/* One function, or the total, over the runs of one side. */
struct side_summary {
	double runs, mean;
	double noise;  /* the variance that sampling gives one run */
	double spread; /* the sum of the runs' squared distances from the mean */
	double events; /* how many of equal weight would be as precise */
	double rate;   /* the events expected for each unit of the mean */
};

static struct observation observed(const struct run *run, size_t function)
{
	if (function == WHOLE_RUN)
		return run->total;
	return function < run->functions.count ? run->functions.items[function] :
						 (struct observation){ 0 };
}

static struct side_summary summarize(const struct comparison *comparison, size_t function,
				     enum side side)
{
	bool shares = comparison->shares && function != WHOLE_RUN;
	struct observation own = { 0 }, all = { 0 };
	struct side_summary summary = { 0 };
	double exposure = 0, unit = 1;

	vec_for_each(run, &comparison->runs) {
		if (run->side != side)
			continue;

		struct observation seen = observed(run, function);
		double divisor = shares ? fmax(run->total.sum, 1) : 1;
		double value = seen.sum / divisor, step = value - summary.mean;

		summary.mean += step / ++summary.runs;
		summary.spread += step * (value - summary.mean);
		summary.noise += seen.squares / divisor / divisor;
		own.sum += seen.sum;
		own.squares += seen.squares;
		all.sum += run->total.sum;
		all.squares += run->total.squares;
		exposure += divisor;
		unit = run->unit;
	}

	double weight = own.sum > 0 ? own.squares / own.sum :
			all.sum > 0 ? all.squares / all.sum :
				      unit;

	summary.noise /= summary.runs;
	summary.events = own.sum / weight;
	summary.rate = exposure / weight;
	return summary;
}

struct evidence {
	struct side_summary old, new;
	double chance;	     /* that an event is the new side's, if nothing changed */
	double run_variance; /* between runs, beyond sampling's; over the mean squared */
	double degrees;	     /* of freedom in that estimate */
};

static struct evidence gather_evidence(const struct comparison *comparison, size_t function)
{
	struct evidence evidence = { .old = summarize(comparison, function, SIDE_OLD),
				     .new = summarize(comparison, function, SIDE_NEW) };
	const struct side_summary *sides[] = { &evidence.old, &evidence.new };

	evidence.chance = evidence.new.rate / (evidence.old.rate + evidence.new.rate);
	for (size_t i = 0; i < ARRAY_SIZE(sides); i++) {
		const struct side_summary *side = sides[i];

		if (side->mean <= 0)
			continue;
		evidence.run_variance +=
			(side->spread - (side->runs - 1) * side->noise) / side->mean / side->mean;
		evidence.degrees += side->runs - 1;
	}
	evidence.run_variance =
		evidence.degrees > 0 ? fmax(0, evidence.run_variance / evidence.degrees) : 0;
	return evidence;
}

static int compare_doubles(const void *left, const void *right)
{
	return COMPARE(*(const double *)left, *(const double *)right);
}

/* A few runs may agree by luck, so no function is taken to be steadier than the typical one. */
static double typical_run_variance(const struct evidence *all, size_t count)
{
	enum { WELL_SAMPLED = 100 };
	VEC(double) variances = { 0 };

	for (const struct evidence *each = all; each < all + count; each++) {
		if (each->degrees <= 0 || fmin(each->old.events, each->new.events) < WELL_SAMPLED)
			continue;
		/* The median of variance estimates is low by this factor (Wilson and Hilferty). */
		vec_push(&variances, each->run_variance / pow(1 - 2 / (9 * each->degrees), 3));
	}
	vec_sort(&variances, compare_doubles);

	double median = variances.count ? variances.items[(variances.count - 1) / 2] : 0;

	vec_free(&variances);
	return median;
}

static void test_change(const struct evidence *evidence, double least_variance,
			struct change *change)
{
	const struct side_summary *before = &evidence->old, *after = &evidence->new;
	double between = fmax(evidence->run_variance, least_variance) *
			 (before->mean * before->mean / before->runs +
			  after->mean * after->mean / after->runs);

	change->mean[SIDE_OLD] = before->mean;
	change->mean[SIDE_NEW] = after->mean;
	change->p_value = binomial_p_value(after->events, before->events, evidence->chance);
	if (between <= 0 || evidence->degrees <= 0)
		return;

	/* Only `between` is an estimate, which adds degrees of freedom (Satterthwaite). */
	double variance = between + before->noise / before->runs + after->noise / after->runs;
	double degrees = evidence->degrees * pow(variance / between, 2);

	change->p_value =
		fmax(change->p_value,
		     student_p_value((after->mean - before->mean) / sqrt(variance), degrees));
}

/*
 * A function that would not be significant even with all its events on one side cannot raise a
 * false alarm, so it does not count among the tests.
 */
static bool is_testable(const struct evidence *evidence)
{
	double rarer = fmin(evidence->chance, 1 - evidence->chance);

	return pow(rarer, evidence->old.events + evidence->new.events) < FALSE_ALARM_FUNCTIONS;
}

static int compare_changes(const void *left, const void *right)
{
	const struct change *a = left, *b = right;
	double size_a = fabs(a->mean[SIDE_NEW] - a->mean[SIDE_OLD]);
	double size_b = fabs(b->mean[SIDE_NEW] - b->mean[SIDE_OLD]);

	if (a->significant != b->significant)
		return a->significant ? -1 : 1;
	return size_a != size_b ? COMPARE(size_b, size_a) : strcmp(a->name, b->name);
}

/* Unnamed code is compared by function within one build, and else for a module as a whole. */
static void drop_double_counts(struct comparison *comparison)
{
	struct change *changes = comparison->changes.items;
	bool *is_kept = alloc_zeroed(comparison->changes.count + 1, sizeof(*is_kept));
	size_t kept = 0;

	for (size_t i = 0; i < comparison->changes.count; i++)
		is_kept[i] = changes[i].part_of ? changes[changes[i].part_of - 1].has_one_build :
						  !changes[i].has_one_build;
	vec_for_each(run, &comparison->runs)
		vec_extend(&run->functions, comparison->changes.count);
	for (size_t i = 0; i < comparison->changes.count; i++) {
		if (!is_kept[i])
			continue;
		vec_for_each(run, &comparison->runs)
			run->functions.items[kept] = run->functions.items[i];
		changes[kept++] = changes[i];
	}
	comparison->changes.count = kept;
	free(is_kept);
}

void comparison_judge(struct comparison *comparison)
{
	if (comparison->folded_runs)
		compare_samples(comparison);
	drop_double_counts(comparison);

	size_t count = comparison->changes.count;
	struct evidence *all = alloc_zeroed(count, sizeof(*all));
	struct evidence total = gather_evidence(comparison, WHOLE_RUN);

	comparison->total = (struct change){ .name = "Total", .module = "" };
	test_change(&total, 0, &comparison->total);
	comparison->total.significant = comparison->total.p_value < FALSE_ALARM_TOTAL;
	for (size_t i = 0; i < count; i++) {
		all[i] = gather_evidence(comparison, i);
		comparison->tested += is_testable(&all[i]);
	}

	double least_variance = typical_run_variance(all, count);

	for (size_t i = 0; i < count; i++) {
		struct change *change = &comparison->changes.items[i];

		test_change(&all[i], least_variance, change);
		change->significant =
			is_testable(&all[i]) &&
			change->p_value * (double)comparison->tested < FALSE_ALARM_FUNCTIONS;
	}
	vec_sort(&comparison->changes, compare_changes);
	free(all);
}

double change_percent(const struct change *change)
{
	double old = change->mean[SIDE_OLD], new = change->mean[SIDE_NEW];

	return old > 0 ? 100 * (new - old) / old : new > 0 ? INFINITY : 0;
}

bool change_reaches(const struct comparison *comparison, const struct change *change,
		    double percent)
{
	for (int side = 0; side < SIDE_COUNT; side++) {
		double whole = comparison->shares ? 1 : comparison->total.mean[side];

		if (whole > 0 && 100 * change->mean[side] >= percent * whole)
			return true;
	}
	return percent <= 0;
}
