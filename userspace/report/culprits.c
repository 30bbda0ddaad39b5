// SPDX-License-Identifier: GPL-2.0-only
#include "report/culprits.h"

#include "base/clock.h"
#include "base/fit.h"
#include "profile/fields.h"
#include "profile/own_code.h"

/* In a path: frames that are left out. */
#define ELLIPSIS UINT32_MAX

double event_start_seconds(const struct view *view, const struct event *event)
{
	uint64_t start = profile_start(view->profile);

	return event->time > start ? (double)(event->time - start) / NS_PER_S : 0;
}

const char *event_state(const struct view *view, const struct event *event)
{
	if (event_measure(view->profile, event) == MEASURE_SAMPLED)
		return "running";
	return event_text(view->profile, event, "state");
}

/* Every wait passes through the kernel's entry code and scheduler, so those frames say nothing. */
static void expand_briefly(const struct view *view, uint32_t stack, struct path *path)
{
	static const char *const globs[] = { "finish_task_switch*",
					     "__schedule",
					     "schedule",
					     "entry_SYSCALL_*",
					     "do_syscall_64",
					     "x64_sys_call",
					     "el0t_64_sync*",
					     "el0_svc*",
					     "do_el0_svc",
					     "invoke_syscall",
					     "__switch_to",
					     "arch_local_irq_enable",
					     NULL };
	size_t kept = 0;

	view_expand(view, stack, path);
	vec_for_each(id, path) {
		const struct function *function = view_function(view, *id);

		if (!kept || function->code_type != CODE_KERNEL ||
		    !text_matches_any(function->name, globs))
			path->items[kept++] = *id;
	}
	path->count = kept;
}

static void print_entries(const struct terminal *terminal, const struct view *view,
			  const char *heading, const uint32_t *ids, size_t count)
{
	size_t column = MARGIN + text_width(heading);

	fprintf(terminal->out, "%*s", MARGIN, "");
	terminal_write(terminal, STYLE_DIM, heading);
	for (size_t left = count; left--;) {
		const struct entry *entry =
			ids[left] == ELLIPSIS ? NULL : view_entry(view, ids[left]);
		char *name = !entry ? alloc_string("..") :
				      alloc_printf("%s%s", view_function(view, ids[left])->name,
						   entry->inlined ? "" : entry_suffix(entry));
		size_t room = terminal->width > 4 * (size_t)MARGIN ? terminal->width - 2 : 0;

		if (room)
			text_fit(name, room - MARGIN - 2, FIT_NAME);
		if (room && column + 1 + text_width(name) > room) {
			column = MARGIN + 1;
			fprintf(terminal->out, "\n%*s", (int)column, "");
		}
		fputc(' ', terminal->out);
		terminal_write(terminal,
			       entry && entry->code_type == CODE_KERNEL ? STYLE_CYAN : STYLE_PLAIN,
			       name);
		terminal_write(terminal, STYLE_DIM, left ? " <" : "\n");
		column += text_width(name) + 3;
		free(name);
	}
}

void stack_print(const struct terminal *terminal, const struct view *view, const char *heading,
		 uint32_t stack)
{
	struct path path = { 0 };

	expand_briefly(view, stack, &path);
	print_entries(terminal, view, heading, path.items, path.count);
	vec_free(&path);
}

/* Of the libraries' frames, only the one that the program called is worth a reader's time. */
void stack_print_own(const struct terminal *terminal, const struct view *view, const char *heading,
		     uint32_t stack, size_t most)
{
	struct path path = { 0 };

	expand_briefly(view, stack, &path);

	size_t own = own_code_depth(view, &path), kept = own;
	size_t first = own - 1 > most ? own - 1 - most : 0;

	if (first)
		path.items[first] = ELLIPSIS;
	print_entries(terminal, view, heading, path.items + first, own - first);
	for (size_t i = own; i < path.count; i++) {
		if (i == own || view_entry(view, path.items[i])->code_type == CODE_KERNEL)
			path.items[kept++] = path.items[i];
		else if (path.items[kept - 1] != ELLIPSIS)
			path.items[kept++] = ELLIPSIS;
	}
	if (kept > own)
		print_entries(terminal, view, "  via", path.items + own, kept - own);
	vec_free(&path);
}

void stack_write_json(const struct view *view, const char *key, uint32_t stack, struct json *json)
{
	struct path path = { 0 };

	json_array(json, key);
	if (profile_stack(view->profile, stack)->depth)
		view_expand(view, stack, &path);
	vec_for_each(id, &path)
		json_string(json, NULL, view_function(view, *id)->name);
	json_end(json);
	vec_free(&path);
}

static const char *holding_state(const struct locks *locks, const struct holding *holding)
{
	if (holding->example)
		return event_state(&locks->history, holding->example);
	return holding->is_unrecorded ? "not recorded" : "running";
}

static void print_holding(const struct terminal *terminal, const struct locks *locks,
			  const struct holding *holding)
{
	const struct profile *profile = locks->history.profile;
	const struct thread *holder = &profile->threads.items[holding->thread];
	FILE *out = terminal->out;

	fprintf(out, "%*s%s held by ", MARGIN, "", text_duration(holding->weight).text);
	for (size_t i = 0; i < holding->link_count; i++) {
		char *name = lock_name(locks, holding->links[i].lock);

		fprintf(out, "%s, which waited for %s, held by ",
			profile_string(profile,
				       profile->threads.items[holding->links[i].thread].name),
			name);
		free(name);
	}
	terminal_write(terminal, STYLE_BOLD, profile_string(profile, holder->name));
	fprintf(out, " (%u%s%s): %s%s\n", holder->tid,
		holding->has_many_threads ? " and others" : "",
		holding->is_inferred ? ", inferred" : "", holding_state(locks, holding),
		holding->is_deadlock   ? ", in a deadlock" :
		holding->is_unrecorded ? "; -a records every thread" :
		!holding->example      ? ", without a sample" :
					 "");
	if (holding->example && event_has_frames(profile, holding->example))
		stack_print_own(terminal, &locks->history, "  in", holding->example->stack,
				CALLERS_SHOWN);
}

/* A function, or a state, and the holders' time in it. */
struct portion {
	const char *name;
	uint64_t weight;
};

struct portions {
	VEC_FIELDS(struct portion);
};

static void add_portion(struct portions *portions, const char *name, uint64_t weight)
{
	vec_for_each(portion, portions) {
		if (!strcmp(portion->name, name)) {
			portion->weight += weight;
			return;
		}
	}
	vec_push(portions, (struct portion){ name, weight });
}

static int compare_portions(const void *a, const void *b)
{
	return COMPARE(((const struct portion *)b)->weight, ((const struct portion *)a)->weight);
}

static void print_portions(const struct terminal *terminal, const struct portions *portions,
			   uint64_t total)
{
	enum { SHOWN = 3 };

	for (size_t i = 0; i < portions->count && i < SHOWN; i++)
		fprintf(terminal->out, "%*s%3.0f%% %s\n", MARGIN + 2, "",
			100 * (double)portions->items[i].weight / (double)total,
			portions->items[i].name);
}

/*
 * A holder that does much has no one heavy stack. This goes down the call tree for as long as one
 * callee has most of the time, and shows how that function's time divides.
 */
static void print_overview(const struct terminal *terminal, const struct locks *locks,
			   const struct holdings *holdings, uint64_t total)
{
	const struct view *view = &locks->history;
	struct path *paths = alloc_zeroed(holdings->count, sizeof(*paths));
	struct portions portions = { 0 };
	const char *trunk = NULL;

	for (size_t i = 0; i < holdings->count; i++) {
		add_portion(&portions, holding_state(locks, &holdings->items[i]),
			    holdings->items[i].weight);
		if (holdings->items[i].example)
			expand_briefly(view, holdings->items[i].example->stack, &paths[i]);
	}
	vec_sort(&portions, compare_portions);
	fprintf(terminal->out, "%*sin all, its holders were\n", MARGIN, "");
	print_portions(terminal, &portions, total);
	for (size_t depth = 0;; depth++) {
		portions.count = 0;
		for (size_t i = 0; i < holdings->count; i++) {
			if (depth >= paths[i].count ||
			    (depth && strcmp(view_function(view, paths[i].items[depth - 1])->name,
					     trunk) != 0))
				paths[i].count = 0;
			else
				add_portion(&portions,
					    view_function(view, paths[i].items[depth])->name,
					    holdings->items[i].weight);
		}
		vec_sort(&portions, compare_portions);
		if (!portions.count || portions.items->weight <= total / 3 * 2)
			break;
		trunk = portions.items->name;
	}
	if (trunk)
		fprintf(terminal->out, "%*sand mostly in %s%s\n", MARGIN, "", trunk,
			portions.count ? ", calling" : "");
	print_portions(terminal, &portions, total);
	for (size_t i = 0; i < holdings->count; i++)
		vec_free(&paths[i]);
	free(paths);
	vec_free(&portions);
}

void holdings_print(const struct terminal *terminal, const struct locks *locks,
		    const struct holdings *holdings, size_t most)
{
	uint64_t rest = 0, total = 0;

	for (size_t i = 0; i < holdings->count; i++) {
		total += holdings->items[i].weight;
		/* One of under a hundredth of the heaviest is mostly a hand-over between waiters.
		 */
		if (i < most && holdings->items[i].weight >= holdings->items[0].weight / 100)
			print_holding(terminal, locks, &holdings->items[i]);
		else
			rest += holdings->items[i].weight;
	}
	if (rest)
		fprintf(terminal->out, "%*s%s held in other stacks\n", MARGIN, "",
			text_duration(rest).text);
	if (rest > total / 3)
		print_overview(terminal, locks, holdings, total);
	if (holdings->unexplained)
		fprintf(terminal->out, "%*s%s with no known holder: no release was seen\n", MARGIN,
			"", text_duration(holdings->unexplained).text);
}

static void write_thread(const struct profile *profile, uint32_t id, struct json *json)
{
	json_string(json, "thread", profile_string(profile, profile->threads.items[id].name));
	json_uint(json, "tid", profile->threads.items[id].tid);
}

void holdings_write_json(const struct locks *locks, const struct holdings *holdings,
			 struct json *json)
{
	const struct view *history = &locks->history;

	json_array(json, "holders");
	vec_for_each(holding, holdings) {
		json_object(json, NULL);
		json_uint(json, "duration", view_count(history, holding->weight));
		write_thread(history->profile, holding->thread, json);
		json_string(json, "state", holding_state(locks, holding));
		json_bool(json, "inferred", holding->is_inferred);
		json_bool(json, "deadlock", holding->is_deadlock);
		stack_write_json(history, "stack", holding->example ? holding->example->stack : 0,
				 json);
		json_array(json, "through");
		for (size_t i = 0; i < holding->link_count; i++) {
			char *name = lock_name(locks, holding->links[i].lock);

			json_object(json, NULL);
			write_thread(history->profile, holding->links[i].thread, json);
			json_string(json, "lock", name);
			json_end(json);
			free(name);
		}
		json_end(json);
		json_end(json);
	}
	json_end(json);
	json_uint(json, "holder_unknown", view_count(history, holdings->unexplained));
}

char *rivals_text(const struct profile *profile, const struct rivals *rivals, uint64_t waited)
{
	enum { SHOWN = 4 };
	struct bytes text = { 0 };
	uint64_t seen = 0;

	vec_for_each(rival, rivals)
		seen += rival->weight;
	for (size_t i = 0; i < rivals->count && i < SHOWN; i++) {
		double percent =
			100 * (double)rivals->items[i].weight / (double)MAX(MAX(seen, waited), 1);

		if (i && percent < 1)
			break;
		text_append(&text, ", ", profile_string(profile, rivals->items[i].name));
		text_append(&text, " ", text_format("%.0f%%", percent).text);
	}
	if (seen < waited / 2)
		text_append(&text, ", and ",
			    "what has no samples here: record with -a and the timer");
	return text_finish(&text);
}

void rivals_write_json(const struct view *view, const struct rivals *rivals, struct json *json)
{
	json_array(json, "cpu_had");
	vec_for_each(rival, rivals) {
		json_object(json, NULL);
		json_string(json, "thread", profile_string(view->profile, rival->name));
		json_uint(json, "duration", view_count(view, rival->weight));
		json_end(json);
	}
	json_end(json);
}
