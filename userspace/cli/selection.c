// SPDX-License-Identifier: GPL-2.0-only
#include "cli/selection.h"

#include "base/text.h"
#include "profile/grouping.h"
#include "report/source_text.h"

static int take_numbers(const struct option_use *use)
{
	uint32_t max = (uint32_t)use->row->most;

	if (parse_number_list(use->value, max, use->target))
		return 0;
	return command_misused("--%s takes numbers up to %u, as in 1,4-6, not '%s'", use->row->name,
			       max, use->value);
}

/* A name may itself hold a comma, so the whole value counts as one too. */
static int take_comms(const struct option_use *use)
{
	option_add_words(use);
	return strchr(use->value, ',') ? option_add_text(use) : 0;
}

static int take_time(const struct option_use *use)
{
	struct filter *filter = use->target;
	struct word_list ends = { 0 };

	word_list_split(&ends, use->value);

	bool valid = ends.count == 2 && moment_parse(ends.items[0], &filter->from) &&
		     moment_parse(ends.items[1], &filter->to);

	word_list_deinit(&ends);
	if (!valid)
		return command_misused(
			"--time takes FROM,TO, as in 2,3.5 or 14:03:10,14:03:20, not '%s'",
			use->value);
	/* Times of day may run across midnight. */
	if (filter->from.form == filter->to.form && filter->to.form != MOMENT_TIME_OF_DAY &&
	    filter->from.nanoseconds > filter->to.nanoseconds)
		return command_misused("--time %s ends before it starts", use->value);
	return 0;
}

static int take_side(const struct option_use *use)
{
	struct filter *filter = use->target;

	*(strcmp(use->row->name, "user-only") ? &filter->kernel_only : &filter->user_only) = true;
	if (filter->user_only && filter->kernel_only)
		return command_misused("--user-only and --kernel-only together leave nothing");
	return 0;
}

static int take_pattern(const struct option_use *use)
{
	struct error error;

	return pattern_list_add(use->target, use->value, &error) ?
		       0 :
		       command_misused("%s", error.message);
}

static int take_own_code(const struct option_use *use)
{
	struct filter *filter = use->target;

	filter->own_code = true;
	if (use->value)
		word_list_split(&filter->own_globs, use->value);
	return 0;
}

#define AT(member) TARGET(struct filter, member)

const struct option_row filter_options[] = {
	{ "event", 0, "KIND,..", option_add_words, AT(kinds),
	  "which events, by name or glob: cpu, off-cpu, wall (those two together), "
	  "heap, alloc, syscall, call, or another that 'info' lists" },
	{ "pid", 0, "PID,..", take_numbers, AT(pids),
	  "only these processes, without their children", .most = MAX_PID },
	{ "tid", 0, "TID,..", take_numbers, AT(tids), "only these threads", .most = MAX_PID },
	{ "comm", 0, "GLOB,..", take_comms, AT(comms), "only threads or processes so named" },
	{ "cpu", 0, "LIST", take_numbers, AT(cpus), "only these CPUs, as in 0,2-3",
	  .most = PROFILE_MAX_CPUS },
	{ "cgroup", 0, "PATH", STORE(struct filter, cgroups), "only this cgroup and those below" },
	{ "time", 0, "FROM,TO", take_time,
	  .help = "seconds into the recording (2,3.5) or clock times (14:03:10,14:03:20); "
		  "either may be left out" },
	{ "user-only", 0, NULL, take_side,
	  .help = "hide kernel frames; their time goes to the caller" },
	{ "kernel-only", 0, NULL, take_side,
	  .help = "hide user frames, and samples that have no others" },
	{ "focus", 0, "REGEX", take_pattern, AT(focus), "only stacks that hold such a function" },
	{ "exclude", 0, "REGEX", take_pattern, AT(exclude),
	  "drop stacks that hold such a function" },
	{ "exclude-self", 0, "REGEX", take_pattern, AT(exclude_self),
	  "drop only such a function's own time" },
	{ "module", 0, "GLOB,..", option_add_words, AT(modules),
	  "only samples that were in these binaries or libraries, such as libc or kernel" },
	{ "dsos", 0, "GLOB,..", option_add_words, AT(modules), "the same, as perf spells it" },
	{ "own-code", 0, "[=GLOB,..]", take_own_code,
	  .help = "charge time in libraries and the kernel to the caller in your own code: the "
		  "program, or else these modules, source files or functions" },
	{ "no-inline", 0, NULL, STORE(struct filter, no_inline),
	  "count inlined code as the function that it is in" },
	{ 0 },
};

const struct option_row code_file_options[] = {
	{ "binary", 0, "PATH", STORE(struct code_files, binary),
	  "where the binary is now, or the kernel's vmlinux; its build id must match" },
	{ "source-dir", 0, "DIR", STORE(struct code_files, texts.directories),
	  "where the sources are now; may be repeated" },
	{ 0 },
};

static bool check_folded(const struct selection *selection, struct error *error)
{
	const struct profile *profile = &selection->profile;
	const struct filter *filter = &selection->filter;

	if (profile->origins.count > 1)
		return command_require_recording(profile, "merge those files", error);
	if (filter->from.form || filter->to.form || filter->pids.count || filter->tids.count ||
	    filter->cpus.count || filter->comms.count || filter->cgroups.count)
		return command_require_recording(profile, "filter by time, CPU, thread or process",
						 error);
	return true;
}

bool selection_read(struct selection *selection, char **paths, int count, struct error *error)
{
	struct profile *profile = &selection->profile;

	if (!(selection->only_sums ?
		      profile_read_sums(profile, count ? paths : (char *[]){ DEFAULT_PROFILE },
					(size_t)MAX(count, 1), &selection->filter,
					selection->details, error) :
		      command_read_profiles(profile, paths, count, error)) ||
	    !check_folded(selection, error) ||
	    !view_init(&selection->view, profile, &selection->filter, error))
		return false;
	if (selection->sorted)
		timeline_sort(&selection->view.events, profile);
	return true;
}

bool selection_load(struct selection *selection, char **paths, int count, struct error *error)
{
	uint64_t events = 0;

	if (!selection_read(selection, paths, count, error))
		return false;
	if (selection->view.events.count || !selection->view.unfiltered)
		return true;
	vec_for_each(event, &selection->profile.events)
		events += event_count(&selection->profile, event);
	warning_print("the filters leave none of the profile's %s events", text_count(events).text);
	return true;
}

static int take_sort(const struct option_use *use)
{
	static const char *const renamed[][2] = { { "dso", "module" },
						  { "sym", "function" },
						  { "symbol", "function" },
						  { "srcline", "line" },
						  { "srcfile", "file" } };
	struct ordering *ordering = use->target;
	struct word_list words = { 0 };

	word_list_split(&words, use->value);
	vec_for_each(word, &words) {
		const char *key = *word;

		for (size_t i = 0; i < ARRAY_SIZE(renamed); i++)
			if (!strcmp(*word, renamed[i][0]))
				key = renamed[i][1];
		if (!strcmp(key, "self") || !strcmp(key, "total")) {
			ordering->is_explicit = true;
			ordering->order = !strcmp(key, "self") ? "self" : "total";
		} else if (grouping_knows_key(key)) {
			vec_push(&ordering->keys, alloc_string(key));
		} else if (strcmp(key, "overhead") != 0) {
			return command_misused(
				"--sort takes self or total, or keys such as comm, dso and sym, not '%s'",
				key);
		}
	}
	word_list_deinit(&words);
	return 0;
}

static int take_children(const struct option_use *use)
{
	((struct ordering *)use->target)->order =
		!strcmp(use->row->name, "children") ? "total" : "self";
	return 0;
}

const struct option_row ordering_options[] = {
	{ "by", 0, "KEY,..", option_add_words, TARGET(struct ordering, keys),
	  "group by " GROUPING_KEYS ", or the name of a tag or an event's field" },
	{ "sort", 's', "self|total", take_sort,
	  .help = "go by a function's own time, or add what it called; perf's keys, as in "
		  "comm,dso,sym, are taken for --by" },
	{ "children", 0, NULL, take_children, .help = "as --sort total" },
	{ "no-children", 0, NULL, take_children, .help = "as --sort self" },
	{ 0 },
};

int option_set_limit(const struct option_use *use)
{
	uint64_t number;

	if (!parse_number(use->value, &number))
		return command_misused("--limit takes a number of rows, or 0 for all, not '%s'",
				       use->value);
	*(size_t *)use->target = number ? number : SIZE_MAX;
	return 0;
}

int option_set_percent(const struct option_use *use)
{
	char *end;
	double percent = strtod(use->value, &end), max = (double)use->row->most;

	*(double *)use->target = percent;
	if (end != use->value && (!*end || !strcmp(end, "%")) && percent >= 0 && percent <= max)
		return 0;
	return command_misused("--%s takes a percentage from 0 to %.0f, not '%s'", use->row->name,
			       max, use->value);
}
