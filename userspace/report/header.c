// SPDX-License-Identifier: GPL-2.0-only
#include "report/header.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/fields.h"
#include "profile/summary.h"

enum { INTERRUPTS_WARNING_PERCENT = 10 };

static uint64_t count_lost(const struct view *view)
{
	struct summary summary = { 0 };

	memcpy(summary.tallies, view->profile->tallies, sizeof(summary.tallies));
	return summary_lost(&summary);
}

static uint64_t weigh_truncated(const struct view *view)
{
	uint64_t weight = 0;

	vec_for_each(used, &view->stacks)
		if (stack_is_truncated(profile_stack(view->profile, used->stack)))
			weight += used->weight;
	return weight;
}

/* The timer is an interrupt: one that falls due while they are off is taken in one of these. */
static bool enables_interrupts(const struct function *function)
{
	static const char *const prefixes[] = {
		"_raw_spin_unlock_irq",	 "_raw_read_unlock_irq",   "_raw_write_unlock_irq",
		"__raw_spin_unlock_irq", "finish_task_switch",	   "arch_local_irq_enable",
		"native_irq_enable",	 "arch_local_irq_restore", "handle_softirqs",
		"__do_softirq",
	};

	for (size_t i = 0; function->code == CODE_KERNEL && i < ARRAY_SIZE(prefixes); i++)
		if (!strncmp(function->name, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static void doubt_interrupts(const struct view *view, struct word_list *doubts)
{
	const struct used_stack *heaviest = NULL;
	uint64_t weight = 0;

	vec_for_each(used, &view->stacks) {
		if (!enables_interrupts(view_function(view, used->leaf)))
			continue;
		weight += used->weight;
		if (!heaviest || used->weight > heaviest->weight)
			heaviest = used;
	}
	if (heaviest && view_percent(view, weight) >= INTERRUPTS_WARNING_PERCENT)
		vec_push(doubts,
			 alloc_printf(
				 "%.1f%% of the time is where interrupts are turned back on, as "
				 "in %s. It was spent just before, with interrupts off, where "
				 "the timer cannot look: see the callers.",
				 view_percent(view, weight),
				 view_function(view, heaviest->leaf)->name));
}

static void doubt_wall(const struct view *view, struct word_list *doubts)
{
	bool sampled = false;

	vec_for_each(origin, &view->profile->origins)
		sampled |= origin->frequency > 0;
	if (view->wait_kind < 0)
		vec_push(doubts, alloc_string("This is time on the CPU alone: waits are recorded "
					      "with --off-cpu."));
	else if (!sampled)
		vec_push(doubts,
			 alloc_string("This is time off the CPU alone: the timer was off."));
}

/* Those that the profile has events of, and the view does not show. */
static void find_other_kinds(const struct view *view, struct word_list *names)
{
	const struct profile *profile = view->profile;
	bool *present = alloc_zeroed(profile->kinds.count, sizeof(*present));

	for (size_t i = 0; profile->kinds.count > 1 && i < profile->events.count; i++)
		present[profile->events.items[i].kind] = true;
	for (size_t i = 0; i < profile->kinds.count; i++)
		if (present[i] && !view->kinds[i])
			vec_push(names, alloc_string(profile_string(profile,
								    profile->kinds.items[i].name)));
	free(present);
}

static void print_other_kinds(const struct view *view, const struct terminal *terminal)
{
	enum { SHOWN = 8 };
	struct word_list names = { 0 };
	char *list = NULL;

	find_other_kinds(view, &names);
	for (size_t i = 0; i < names.count && i < SHOWN; i++) {
		char *longer = alloc_printf("%s%s%s", i ? list : "", i ? ", " : "", names.items[i]);

		free(list);
		list = longer;
	}
	if (list)
		terminal_say(terminal, STYLE_DIM, "Also recorded, for --event: %s%s.", list,
			     names.count > SHOWN ? " and more that 'ringprof info' lists" : "");
	word_list_deinit(&names);
	free(list);
}

void header_find_doubts(const struct view *view, struct word_list *doubts)
{
	uint64_t lost = count_lost(view), truncated = weigh_truncated(view);
	uint64_t throttled = view->profile->tallies[TALLY_THROTTLED];

	if (lost)
		vec_push(doubts,
			 alloc_printf("%s samples or records were lost: see 'ringprof info'.",
				      text_count(lost).text));
	if (truncated)
		vec_push(doubts,
			 alloc_printf("%.2f%% of stacks are truncated: see 'ringprof info'.",
				      view_percent(view, truncated)));
	if (throttled)
		vec_push(doubts,
			 alloc_printf("The rate was lowered under load: %s samples were not "
				      "taken, and others weigh more in their place.",
				      text_count(throttled).text));
	if (view->measure == MEASURE_SAMPLED)
		doubt_interrupts(view, doubts);
	if (view->wall)
		doubt_wall(view, doubts);
}

char *header_amount(const struct view *view, uint64_t weight)
{
	uint64_t count = view_count(view, weight);

	if (view->measure == MEASURE_DURATION)
		return alloc_string(text_duration(weight).text);
	if (view->measure == MEASURE_UNKNOWN)
		return alloc_printf("%s in an unknown unit", text_count(count).text);
	if (view->measure == MEASURE_COUNT)
		return alloc_printf("%s event%s", text_count(count).text, count == 1 ? "" : "s");
	return alloc_printf("%s sample%s (%s)", text_count(count).text, count == 1 ? "" : "s",
			    text_duration(weight).text);
}

void header_print(const struct view *view, const struct terminal *terminal)
{
	char *amount = header_amount(view, view->weight), rate[56] = "", kept[48] = "";
	struct word_list doubts = { 0 };

	if (view->measure == MEASURE_SAMPLED)
		snprintf(rate, sizeof(rate), " at %s Hz", text_count(NS_PER_S / view->unit).text);
	if (view->calls)
		snprintf(rate, sizeof(rate), " in %s call%s", text_count(view->events.count).text,
			 view->events.count == 1 ? "" : "s");
	if (view->weight < view->unfiltered)
		snprintf(kept, sizeof(kept), "; the filters keep %.1f%%",
			 100.0 * (double)view->weight / (double)view->unfiltered);
	terminal_say(terminal, STYLE_BOLD, "%s: %s%s, over %s%s", view->kind, amount, rate,
		     text_duration(view->duration).text, kept);
	header_find_doubts(view, &doubts);
	vec_for_each(doubt, &doubts)
		terminal_say(terminal, STYLE_YELLOW, "%s", *doubt);
	if (view->defaulted)
		print_other_kinds(view, terminal);
	word_list_deinit(&doubts);
	free(amount);
}

void words_print_json(const struct word_list *words, FILE *out)
{
	fputc('[', out);
	vec_for_each(word, words) {
		fputs(word == words->items ? "" : ", ", out);
		text_write_json(out, *word);
	}
	fputc(']', out);
}

void header_print_json(const struct view *view, FILE *out)
{
	struct word_list doubts = { 0 }, others = { 0 };

	fputs("  \"event\": ", out);
	text_write_json(out, view->kind);
	fputs(",\n  \"other_events\": ", out);
	find_other_kinds(view, &others);
	words_print_json(&others, out);
	word_list_deinit(&others);
	fprintf(out, ",\n  \"unit\": \"%s\",\n", measure_unit_name(view->measure));
	if (measure_is_time(view->measure))
		fprintf(out, "  \"unit_ns\": %" PRIu64 ",\n", view->unit);
	fprintf(out,
		"  \"total\": %" PRIu64 ",\n  \"unfiltered\": %" PRIu64 ",\n"
		"  \"duration_s\": %.6f,\n  \"lost\": %" PRIu64 ",\n"
		"  \"truncated\": %" PRIu64 ",\n  \"throttled\": %" PRIu64 ",\n  \"warnings\": ",
		view_count(view, view->weight), view_count(view, view->unfiltered),
		(double)view->duration / NS_PER_S, count_lost(view),
		view_count(view, weigh_truncated(view)), view->profile->tallies[TALLY_THROTTLED]);
	header_find_doubts(view, &doubts);
	words_print_json(&doubts, out);
	fputs(",\n", out);
	word_list_deinit(&doubts);
}
