// SPDX-License-Identifier: GPL-2.0-only
#include "cli/selection.h"

#include "base/text.h"

enum { MAX_PID = 4 * 1024 * 1024 };

static bool take_numbers(const char *option, const char *text, uint32_t max,
			 struct number_list *list, struct error *error)
{
	return parse_number_list(text, max, list) ||
	       error_set(error, "%s takes numbers up to %u, as in 1,4-6, not '%s'", option, max,
			 text);
}

static bool take_time(struct filter *filter, const char *text, struct error *error)
{
	struct word_list ends = { 0 };

	word_list_split(&ends, text);

	bool valid = ends.count == 2 && moment_parse(ends.items[0], &filter->from) &&
		     moment_parse(ends.items[1], &filter->to);

	word_list_deinit(&ends);
	if (!valid)
		return error_set(error,
				 "--time takes FROM,TO, as in 2,3.5 or 14:03:10,14:03:20, not '%s'",
				 text);
	/* Times of day may run across midnight. */
	if (filter->from.form == filter->to.form && filter->to.form != MOMENT_TIME_OF_DAY &&
	    filter->from.nanoseconds > filter->to.nanoseconds)
		return error_set(error, "--time %s ends before it starts", text);
	return true;
}

static bool take_option(struct filter *filter, int option, const char *value, struct error *error)
{
	switch (option) {
	case FILTER_EVENT:
		word_list_split(&filter->kinds, value);
		return true;
	case FILTER_PID:
		return take_numbers("--pid", value, MAX_PID, &filter->pids, error);
	case FILTER_TID:
		return take_numbers("--tid", value, MAX_PID, &filter->tids, error);
	case FILTER_CPU:
		return take_numbers("--cpu", value, PROFILE_MAX_CPUS, &filter->cpus, error);
	case FILTER_COMM:
		word_list_split(&filter->comms, value);
		if (strchr(value, ',')) /* which a name may hold */
			vec_push(&filter->comms, alloc_string(value));
		return true;
	case FILTER_CGROUP:
		vec_push(&filter->cgroups, alloc_string(value));
		return true;
	case FILTER_TIME:
		return take_time(filter, value, error);
	case FILTER_FOCUS:
		return pattern_list_add(&filter->focus, value, error);
	case FILTER_EXCLUDE:
		return pattern_list_add(&filter->exclude, value, error);
	case FILTER_EXCLUDE_SELF:
		return pattern_list_add(&filter->exclude_self, value, error);
	default:
		filter->no_inline |= option == FILTER_NO_INLINE;
		filter->user_only |= option == FILTER_USER_ONLY;
		filter->kernel_only |= option == FILTER_KERNEL_ONLY;
		return !filter->user_only || !filter->kernel_only ||
		       error_set(error, "--user-only and --kernel-only together leave nothing");
	}
}

int selection_next_option(struct selection *selection, int argc, char **argv, const char *letters,
			  const struct option *options, int *status)
{
	for (;;) {
		int option = command_next_option(argc, argv, letters, options, status);
		struct error error;

		if (option < FILTER_EVENT || option > FILTER_NO_INLINE)
			return option;
		if (!take_option(&selection->filter, option, optarg, &error)) {
			*status = command_misused("%s", error.message);
			return OPTION_STOP;
		}
	}
}

bool selection_load(struct selection *selection, char **paths, int count, struct error *error)
{
	struct view *view = &selection->view;

	profile_init(&selection->profile);
	if (!command_read_profiles(&selection->profile, paths, count, error))
		return false;
	if (!view_init(view, &selection->profile, &selection->filter, error))
		return false;
	if (selection->sorted)
		timeline_sort(&view->events, &selection->profile);
	if (!view->events.count && view->unfiltered)
		warning_print("the filters leave none of the profile's %s events",
			      text_count(selection->profile.events.count).text);
	return true;
}

void selection_deinit(struct selection *selection)
{
	view_deinit(&selection->view);
	profile_deinit(&selection->profile);
	filter_deinit(&selection->filter);
}

bool option_parse_limit(const char *text, size_t *limit, int *status)
{
	uint64_t number;

	if (parse_number(text, &number)) {
		*limit = number ? number : SIZE_MAX;
		return true;
	}
	*status = command_misused("--limit takes a number of rows, or 0 for all, not '%s'", text);
	return false;
}

bool option_parse_percent(const char *option, const char *text, double max, double *percent,
			  int *status)
{
	char *end;

	*percent = strtod(text, &end);
	if (end != text && (!*end || !strcmp(end, "%")) && *percent >= 0 && *percent <= max)
		return true;
	*status = command_misused("%s takes a percentage from 0 to %.0f, not '%s'", option, max,
				  text);
	return false;
}
