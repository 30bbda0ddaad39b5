// SPDX-License-Identifier: GPL-2.0-only
#include "profile/filter.h"

#include <fnmatch.h>

#include "base/text.h"
#include "profile/fields.h"

bool pattern_list_add(struct pattern_list *list, const char *pattern, struct error *error)
{
	regex_t *compiled = alloc_zeroed(1, sizeof(*compiled));
	int problem = regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB);
	char why[128];

	if (problem) {
		regerror(problem, compiled, why, sizeof(why));
		free(compiled);
		return error_set(error, "'%s' is not a regular expression: %s", pattern, why);
	}
	vec_push(list, compiled);
	return true;
}

bool pattern_list_matches(const struct pattern_list *list, const char *text)
{
	vec_for_each(pattern, list)
		if (!regexec(*pattern, text, 0, NULL, 0))
			return true;
	return false;
}

static bool passes_number(const struct number_list *list, uint32_t number)
{
	vec_for_each(item, list)
		if (*item == number)
			return true;
	return !list->count;
}

static bool name_matches(const char *wanted, const char *name)
{
	return !strcmp(wanted, name) || !fnmatch(wanted, name, 0);
}

static bool passes_text(const struct word_list *list, const char *text,
			bool (*matches)(const char *wanted, const char *text))
{
	vec_for_each(wanted, list)
		if (matches(*wanted, text))
			return true;
	return !list->count;
}

bool filter_matches_path(const char *glob, const char *path)
{
	const char *name = text_base_name(path);

	return *path && (name_matches(glob, path) || name_matches(glob, name) ||
			 (text_starts_with(name, glob) && name[strlen(glob)] == '.'));
}

/* The kernel also goes by its plain name, and by perf's. */
bool filter_passes_module(const struct filter *filter, const char *path)
{
	vec_for_each(wanted, &filter->modules)
		if (!strcmp(path, "[kernel]") &&
		    (!strcmp(*wanted, "kernel") || !strcmp(*wanted, "[kernel.kallsyms]")))
			return true;
	return passes_text(&filter->modules, path, filter_matches_path);
}

static bool cgroup_contains(const char *top, const char *path)
{
	static const char mount[] = "/sys/fs/cgroup";

	if (text_starts_with(top, mount))
		top += strlen(mount);
	top += strspn(top, "/");
	path += strspn(path, "/");

	size_t length = strlen(top);

	while (length && top[length - 1] == '/')
		length--;
	return !length || (!strncmp(path, top, length) && (!path[length] || path[length] == '/'));
}

bool filter_passes_thread(const struct filter *filter, const struct profile *profile,
			  const struct thread *thread)
{
	const struct process *process = &profile->processes.items[thread->process];

	return passes_number(&filter->pids, process->pid) &&
	       passes_number(&filter->tids, thread->tid) &&
	       (passes_text(&filter->comms, profile_string(profile, thread->name), name_matches) ||
		passes_text(&filter->comms, profile_string(profile, process->name),
			    name_matches)) &&
	       passes_text(&filter->cgroups, profile_string(profile, thread->cgroup),
			   cgroup_contains);
}

static bool advise_kinds(const struct profile *profile, struct error *error)
{
	char names[512] = "";

	for (size_t i = 0, used = 0; i < profile->kinds.count && used < sizeof(names); i++)
		used += (size_t)snprintf(names + used, sizeof(names) - used, "%s%s", i ? ", " : "",
					 kind_name(profile, i));
	if (!*names)
		return error_advise(error, "It has no events at all: see 'ringprof info'.");
	return error_advise(error, "Give --event one of: %s.", names);
}

static bool advise_recording(const struct profile *profile, const char *wanted, struct error *error)
{
	static const char *const options[][2] = {
		{ KIND_OFF_CPU, "--off-cpu" },
		{ KIND_WALL, "--off-cpu" },
		{ KIND_SYSCALL, "--syscalls" },
		{ KIND_CALL, "--calls" },
		{ KIND_ALLOC, "--heap" },
		{ KIND_HEAP, "--heap" },
		{ KIND_COUNTER, "--counters" },
		{ KIND_MARKER, "--markers" },
		{ KIND_SPAN, "--markers" },
		{ KIND_STALL, "--markers, from a program that calls RINGPROF_HEARTBEAT()" },
	};
	struct error others = { "", "" };

	advise_kinds(profile, &others);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!strcmp(wanted, options[i][0]))
			return error_advise(error, "Record them with %s. %s", options[i][1],
					    others.remedy);
	return advise_kinds(profile, error);
}

static bool choose_named(const struct profile *profile, const char *wanted, bool *chosen)
{
	bool found = false;

	for (size_t i = 0; i < profile->kinds.count; i++) {
		const char *name = kind_name(profile, i);
		bool is_wall = !strcmp(name, KIND_CPU) || !strcmp(name, KIND_OFF_CPU);

		if (name_matches(wanted, name) || (is_wall && !strcmp(wanted, KIND_WALL)))
			chosen[i] = found = true;
	}
	return found;
}

/* The kind of lowest rank is the default. Kinds that are not listed rank where the NULL is. */
static size_t rank_kind(const char *name, bool longest)
{
	static const char *const totals[] = { KIND_CALL,    KIND_HEAP,	  KIND_ALLOC,  KIND_CPU,
					      KIND_OFF_CPU, KIND_SYSCALL, NULL,	       KIND_SPAN,
					      KIND_STALL,   KIND_MARKER,  KIND_COUNTER };
	static const char *const singles[ARRAY_SIZE(totals)] = { KIND_OFF_CPU, KIND_SYSCALL,
								 KIND_STALL, KIND_SPAN, KIND_CALL };
	const char *const *order = longest ? singles : totals;
	size_t unlisted = 0;

	for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
		if (!order[i])
			unlisted = i;
		else if (!strcmp(order[i], name))
			return i;
	}
	return unlisted;
}

/* A kind may be declared and have no events, as "cpu" with the timer off. */
static bool choose_default(const struct filter *filter, const struct profile *profile, bool *chosen,
			   struct error *error)
{
	size_t best = SIZE_MAX, best_rank = SIZE_MAX;

	vec_for_each(event, &profile->events)
		chosen[event->kind] = true;
	for (size_t i = 0; i < profile->kinds.count; i++) {
		size_t rank = rank_kind(kind_name(profile, i), filter->longest);

		if (chosen[i] && rank < best_rank &&
		    (!filter->longest || profile->kinds.items[i].measure == MEASURE_DURATION)) {
			best = i;
			best_rank = rank;
		}
		chosen[i] = false;
	}
	if (best < profile->kinds.count) {
		chosen[best] = true;
	} else if (filter->longest) {
		error_set(error, "cannot list the longest events: none here has a duration");
		return error_advise(error,
				    "Record with --off-cpu, --syscalls, --markers or --calls.");
	}
	return true;
}

bool filter_choose_kinds(const struct filter *filter, const struct profile *profile, bool *chosen,
			 struct error *error)
{
	bool all = filter->many_kinds && !filter->kinds.count;
	bool mixed = false, lasting = false, unknown = false, sized = false;
	const struct kind *first = NULL;
	int allocated = kind_find(profile, KIND_ALLOC, MEASURE_BYTES);
	int live = kind_find(profile, KIND_HEAP, MEASURE_BYTES);
	bool has_heap = allocated >= 0 && live >= 0;

	memset(chosen, all, profile->kinds.count);
	if (!filter->kinds.count) {
		if (!all && !choose_default(filter, profile, chosen, error))
			return false;
		/* Live bytes are the default even if there are none, so that any two runs compare.
		 */
		if (!all && has_heap && (chosen[allocated] || chosen[live])) {
			chosen[live] = true;
			chosen[allocated] = filter->whole_heap;
		}
		return true;
	}
	vec_for_each(wanted, &filter->kinds) {
		if (!choose_named(profile, *wanted, chosen)) {
			error_set(error, "cannot show '%s': the profile has no such events",
				  *wanted);
			return advise_recording(profile, *wanted, error);
		}
	}
	for (size_t i = 0; i < profile->kinds.count; i++) {
		const struct kind *kind = &profile->kinds.items[i];

		if (!chosen[i])
			continue;
		first = first ? first : kind;
		mixed |= kind->measure != first->measure &&
			 !(measure_is_time(kind->measure) && measure_is_time(first->measure));
		lasting |= kind->measure == MEASURE_DURATION;
		sized |= kind->measure > MEASURE_COUNT;
		unknown |= kind->measure >= MEASURE_UNKNOWN;
	}
	if (filter->longest && !lasting) {
		error_set(error, "cannot list the longest of those events: they have no duration");
		return advise_kinds(profile, error);
	}
	bool overlap = has_heap && chosen[allocated] && chosen[live] && !filter->whole_heap;

	if (filter->many_kinds || !(mixed || overlap))
		return true;
	error_set(error, "cannot add up those events: %s",
		  unknown ? "some are in an unknown unit" :
		  !mixed  ? "the live bytes are among those allocated" :
		  sized	  ? "they are in different units" :
			    "some are times and some are counts");
	return advise_kinds(profile, error);
}
