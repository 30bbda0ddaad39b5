// SPDX-License-Identifier: GPL-2.0-only
#include "profile/filter.h"

#include <fnmatch.h>
#include <stdio.h>

void word_list_split(struct word_list *list, const char *text)
{
	do {
		size_t length = strcspn(text, ",");

		vec_push(list, alloc_printf("%.*s", (int)length, text));
		text += length;
	} while (*text++);
}

void word_list_deinit(struct word_list *list)
{
	vec_for_each(word, list)
		free(*word);
	vec_free(list);
}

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

static void pattern_list_deinit(struct pattern_list *list)
{
	vec_for_each(pattern, list) {
		regfree(*pattern);
		free(*pattern);
	}
	vec_free(list);
}

void filter_deinit(struct filter *filter)
{
	word_list_deinit(&filter->kinds);
	word_list_deinit(&filter->comms);
	word_list_deinit(&filter->cgroups);
	vec_free(&filter->pids);
	vec_free(&filter->tids);
	vec_free(&filter->cpus);
	pattern_list_deinit(&filter->focus);
	pattern_list_deinit(&filter->exclude);
	pattern_list_deinit(&filter->exclude_self);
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

static bool passes_name(const struct word_list *list, const char *name)
{
	vec_for_each(wanted, list)
		if (name_matches(*wanted, name))
			return true;
	return !list->count;
}

static bool cgroup_is_within(const char *path, const char *top)
{
	static const char mount[] = "/sys/fs/cgroup";

	if (!strncmp(top, mount, strlen(mount)))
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

	if (!passes_number(&filter->pids, process->pid) ||
	    !passes_number(&filter->tids, thread->tid))
		return false;
	if (!passes_name(&filter->comms, profile_string(profile, thread->name)) &&
	    !passes_name(&filter->comms, profile_string(profile, process->name)))
		return false;
	vec_for_each(top, &filter->cgroups)
		if (cgroup_is_within(profile_string(profile, thread->cgroup), *top))
			return true;
	return !filter->cgroups.count;
}

static const char *kind_name(const struct profile *profile, size_t kind)
{
	return profile_string(profile, profile->kinds.items[kind].name);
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

static bool choose_named(const struct profile *profile, const char *wanted, bool *chosen)
{
	bool found = false;

	for (size_t i = 0; i < profile->kinds.count; i++) {
		const char *name = kind_name(profile, i);
		bool is_wall = !strcmp(name, KIND_CPU) || !strcmp(name, "off-cpu");

		if (name_matches(wanted, name) || (is_wall && !strcmp(wanted, KIND_WALL)))
			chosen[i] = found = true;
	}
	return found;
}

/* A kind may be declared and have no events, as "cpu" with the timer off. */
static bool choose_default(const struct profile *profile, bool *chosen, struct error *error)
{
	size_t present = 0;

	vec_for_each(event, &profile->events) {
		if (chosen[event->kind])
			continue;
		if (!strcmp(kind_name(profile, event->kind), KIND_CPU)) {
			memset(chosen, 0, profile->kinds.count);
			return choose_named(profile, KIND_CPU, chosen);
		}
		chosen[event->kind] = true;
		present++;
	}
	if (present <= 1)
		return true;
	error_set(error,
		  "cannot choose what to show: there are no CPU samples, and %zu other kinds",
		  present);
	return advise_kinds(profile, error);
}

bool filter_choose_kinds(const struct filter *filter, const struct profile *profile, bool *chosen,
			 struct error *error)
{
	bool all = filter->many_kinds && !filter->kinds.count;
	bool counted = false, timed = false;

	memset(chosen, all, profile->kinds.count);
	if (!filter->kinds.count)
		return all || choose_default(profile, chosen, error);
	vec_for_each(wanted, &filter->kinds) {
		if (!choose_named(profile, *wanted, chosen)) {
			error_set(error, "cannot show '%s': the profile has no such events",
				  *wanted);
			return advise_kinds(profile, error);
		}
	}
	for (size_t i = 0; i < profile->kinds.count; i++) {
		counted |= chosen[i] && profile->kinds.items[i].measure == MEASURE_COUNT;
		timed |= chosen[i] && profile->kinds.items[i].measure != MEASURE_COUNT;
	}
	if (filter->many_kinds || !counted || !timed)
		return true;
	error_set(error, "cannot add up those events: some are times and some are counts");
	return advise_kinds(profile, error);
}
