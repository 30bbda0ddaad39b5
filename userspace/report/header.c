// SPDX-License-Identifier: GPL-2.0-only
#include "report/header.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/fields.h"
#include "profile/summary.h"

enum { INTERRUPTS_WARNING_PERCENT = 10 };

static uint64_t weigh_truncated(const struct view *view)
{
	uint64_t weight = 0;

	vec_for_each(used, &view->stacks)
		if (stack_is_truncated(profile_stack(view->profile, used->stack)))
			weight += used->weight;
	return weight;
}

enum { UNNAMED_WARNING_PERCENT = 20 };

/* A sample that falls due while interrupts are off is taken in the function that enables them. */
static bool enables_interrupts(const struct function *function)
{
	static const char *const prefixes[] = {
		"_raw_spin_unlock_irq",	 "_raw_read_unlock_irq",   "_raw_write_unlock_irq",
		"__raw_spin_unlock_irq", "finish_task_switch",	   "arch_local_irq_enable",
		"native_irq_enable",	 "arch_local_irq_restore", "handle_softirqs",
		"__do_softirq",
	};

	for (size_t i = 0; function->code_type == CODE_KERNEL && i < ARRAY_SIZE(prefixes); i++)
		if (text_starts_with(function->name, prefixes[i]))
			return true;
	return false;
}

static bool is_unnamed(const struct function *function)
{
	return !function->named && function->code_type == CODE_USER;
}

/* The share of the stacks that end in such a function. Gives the heaviest one's, or NULL. */
static const struct function *weigh_leaves(const struct view *view,
					   bool (*counts)(const struct function *), double *percent)
{
	const struct used_stack *heaviest = NULL;
	uint64_t weight = 0;

	vec_for_each(used, &view->stacks) {
		if (!counts(view_function(view, used->leaf)))
			continue;
		weight += used->weight;
		if (!heaviest || used->weight > heaviest->weight)
			heaviest = used;
	}
	*percent = view_percent(view, weight);
	return heaviest ? view_function(view, heaviest->leaf) : NULL;
}

static void warn_of_interrupts(const struct view *view, struct word_list *warnings)
{
	double percent;
	const struct function *heaviest = weigh_leaves(view, enables_interrupts, &percent);

	if (heaviest && percent >= INTERRUPTS_WARNING_PERCENT)
		vec_push(warnings,
			 alloc_printf(
				 "%.1f%% of the time is where interrupts are turned back on, as "
				 "in %s. It was spent just before, with interrupts off, where "
				 "the timer cannot look: see the callers.",
				 percent, heaviest->name));
}

static void warn_of_unnamed(const struct view *view, struct word_list *warnings)
{
	double percent;
	const struct function *heaviest = weigh_leaves(view, is_unnamed, &percent);

	if (heaviest && percent >= UNNAMED_WARNING_PERCENT &&
	    !profile_is_of_first_release(view->profile))
		vec_push(
			warnings,
			alloc_printf(
				"%.1f%% is in code without names, as in %s: install its debug package "
				"and run 'ringprof symbolize', or give that --debuginfod.",
				percent, text_base_name(heaviest->module)));
}

static void warn_of_partial_wall(const struct view *view, struct word_list *warnings)
{
	bool sampled = false;

	vec_for_each(origin, &view->profile->origins)
		sampled |= origin->frequency > 0;
	if (view->wait_kind < 0)
		vec_push(warnings, alloc_string("This is time on the CPU alone: waits are recorded "
						"with --off-cpu."));
	else if (!sampled)
		vec_push(warnings,
			 alloc_string("This is time off the CPU alone: the timer was off."));
}

/* Finds the kinds that have events in the profile and are not in the view. */
static void find_other_kinds(const struct view *view, struct word_list *names)
{
	const struct profile *profile = view->profile;
	bool *present = alloc_zeroed(profile->kinds.count, sizeof(*present));

	for (size_t i = 0; profile->kinds.count > 1 && i < profile->events.count; i++)
		present[profile->events.items[i].kind] = true;
	for (size_t i = 0; i < profile->kinds.count; i++)
		if (present[i] && !view->kinds[i])
			vec_push(names, alloc_string(kind_name(profile, i)));
	free(present);
}

static void print_other_kinds(const struct view *view, const struct terminal *terminal)
{
	enum { SHOWN = 8 };
	struct word_list names = { 0 };
	struct bytes list = { 0 };

	find_other_kinds(view, &names);
	for (size_t i = 0; i < names.count && i < SHOWN; i++)
		text_append(&list, ", ", names.items[i]);
	if (names.count)
		terminal_say(terminal, STYLE_DIM, "Also recorded, for --event: %s%s.",
			     text_finish(&list),
			     names.count > SHOWN ? " and more that 'ringprof info' lists" : "");
	word_list_deinit(&names);
	vec_free(&list);
}

void header_find_warnings(const struct view *view, struct word_list *warnings)
{
	uint64_t lost = tallies_lost(view->profile->tallies), truncated = weigh_truncated(view);
	uint64_t throttled = view->profile->tallies[TALLY_THROTTLED];
	uint64_t paused = view->profile->tallies[TALLY_PAUSED];
	uint64_t heap_records = view->profile->tallies[TALLY_HEAP_RECORDS];

	if (heap_records && view->measure == MEASURE_BYTES)
		vec_push(warnings,
			 alloc_printf(
				 "%s allocation records were lost: a lost free inflates the live "
				 "bytes, and a lost allocation lowers both figures. Record with a "
				 "larger --buffer or --heap=BYTES.",
				 text_count(heap_records).text));
	if (lost)
		vec_push(warnings,
			 alloc_printf("%s samples or records were lost: see 'ringprof info'.",
				      text_count(lost).text));
	if (truncated)
		vec_push(warnings,
			 alloc_printf("%.2f%% of stacks are truncated: see 'ringprof info'.",
				      view_percent(view, truncated)));
	if (throttled)
		vec_push(warnings,
			 alloc_printf("The rate was lowered under load: %s samples were not "
				      "taken, and others weigh more in their place.",
				      text_count(throttled).text));
	if (paused)
		vec_push(warnings,
			 alloc_printf("Programs paused their own recording for %s in all.",
				      text_duration(paused).text));
	if (view->measure == MEASURE_SAMPLED)
		warn_of_interrupts(view, warnings);
	warn_of_unnamed(view, warnings);
	if (view->wall)
		warn_of_partial_wall(view, warnings);
}

char *header_amount(const struct view *view, uint64_t weight)
{
	uint64_t count = view_count(view, weight);

	if (view->measure == MEASURE_DURATION || view->measure == MEASURE_BYTES ||
	    view->measure == MEASURE_AMOUNT)
		return alloc_string(measure_text(view->measure, weight).text);
	if (view->measure == MEASURE_UNKNOWN)
		return alloc_printf("%s in an unknown unit", text_count(count).text);
	if (profile_is_folded(view->profile))
		return alloc_printf("%s sample%s", text_count(count).text, count == 1 ? "" : "s");
	if (view->measure == MEASURE_COUNT)
		return alloc_printf("%s event%s", text_count(count).text, count == 1 ? "" : "s");
	return alloc_printf("%s sample%s (%s)", text_count(count).text, count == 1 ? "" : "s",
			    text_duration(weight).text);
}

void header_print(const struct view *view, const struct terminal *terminal)
{
	char *amount = header_amount(view, view->weight), rate[56] = "", kept[48] = "";
	struct word_list warnings = { 0 };

	if (view->measure == MEASURE_SAMPLED)
		snprintf(rate, sizeof(rate), " at %s Hz", text_count(NS_PER_S / view->unit).text);
	if (view->calls)
		snprintf(rate, sizeof(rate), " in %s call%s", text_count(view->events.count).text,
			 view->events.count == 1 ? "" : "s");
	if (view->weight < view->unfiltered)
		snprintf(kept, sizeof(kept), "; the filters keep %.1f%%",
			 100.0 * (double)view->weight / (double)view->unfiltered);
	if (profile_is_folded(view->profile))
		terminal_say(terminal, STYLE_BOLD, "folded stacks: %s%s", amount, kept);
	else
		terminal_say(terminal, STYLE_BOLD, "%s: %s%s, over %s%s", view->kind, amount, rate,
			     text_duration(view->duration).text, kept);
	header_find_warnings(view, &warnings);
	vec_for_each(warning, &warnings)
		terminal_say(terminal, STYLE_YELLOW, "%s", *warning);
	if (view->defaulted)
		print_other_kinds(view, terminal);
	word_list_deinit(&warnings);
	free(amount);
}

void header_write_json(const struct view *view, struct json *json)
{
	struct word_list warnings = { 0 }, others = { 0 };
	bool is_folded = profile_is_folded(view->profile);

	find_other_kinds(view, &others);
	header_find_warnings(view, &warnings);
	json_string(json, "event", view->kind);
	json_strings(json, "other_events", others.items, others.count);
	json_string(json, "unit", measure_unit_name(view->measure));
	if (measure_is_time(view->measure) && !is_folded)
		json_uint(json, "unit_ns", view->unit);
	json_uint(json, "total", view_count(view, view->weight));
	json_uint(json, "unfiltered", view_count(view, view->unfiltered));
	json_number(json, "duration_s", "%.6f", is_folded ? 0 : (double)view->duration / NS_PER_S);
	json_uint(json, "lost", tallies_lost(view->profile->tallies));
	json_uint(json, "truncated", view_count(view, weigh_truncated(view)));
	json_uint(json, "throttled", view->profile->tallies[TALLY_THROTTLED]);
	if (view->measure == MEASURE_BYTES)
		json_uint(json, "lost_allocation_records",
			  view->profile->tallies[TALLY_HEAP_RECORDS]);
	if (view->profile->tallies[TALLY_PAUSED])
		json_number(json, "paused_s", "%.6f",
			    (double)view->profile->tallies[TALLY_PAUSED] / NS_PER_S);
	json_strings(json, "warnings", warnings.items, warnings.count);
	word_list_deinit(&others);
	word_list_deinit(&warnings);
}
