// SPDX-License-Identifier: GPL-2.0-only
/*
 * The filter options that every view and export takes, and the files that they apply to. A command
 * ends its options with FILTER_OPTIONS and { 0 }, puts FILTER_HELP in its help, reads its options
 * with selection_next_option(), calls selection_load(), and shows `view`.
 */
#pragma once

#include "cli/command.h"
#include "profile/view.h"

enum {
	FILTER_EVENT = 0x1000,
	FILTER_PID,
	FILTER_TID,
	FILTER_COMM,
	FILTER_CPU,
	FILTER_CGROUP,
	FILTER_TIME,
	FILTER_USER_ONLY,
	FILTER_KERNEL_ONLY,
	FILTER_FOCUS,
	FILTER_EXCLUDE,
	FILTER_EXCLUDE_SELF,
	FILTER_NO_INLINE,
};

/* clang-format off */
#define FILTER_OPTIONS                                                    \
	{ "event", required_argument, NULL, FILTER_EVENT },               \
	{ "pid", required_argument, NULL, FILTER_PID },                   \
	{ "tid", required_argument, NULL, FILTER_TID },                   \
	{ "comm", required_argument, NULL, FILTER_COMM },                 \
	{ "cpu", required_argument, NULL, FILTER_CPU },                   \
	{ "cgroup", required_argument, NULL, FILTER_CGROUP },             \
	{ "time", required_argument, NULL, FILTER_TIME },                 \
	{ "user-only", no_argument, NULL, FILTER_USER_ONLY },             \
	{ "kernel-only", no_argument, NULL, FILTER_KERNEL_ONLY },         \
	{ "focus", required_argument, NULL, FILTER_FOCUS },               \
	{ "exclude", required_argument, NULL, FILTER_EXCLUDE },           \
	{ "exclude-self", required_argument, NULL, FILTER_EXCLUDE_SELF }, \
	{ "no-inline", no_argument, NULL, FILTER_NO_INLINE }
/* clang-format on */

#define FILTER_HELP                                                                        \
	"Filters (percentages are of what is left):\n"                                     \
	"  --event KIND,..       which events: cpu, off-cpu, wall (those two together),\n" \
	"                        syscall, call, or another that 'info' lists\n"            \
	"  --pid PID,..          only these processes\n"                                   \
	"  --tid TID,..          only these threads\n"                                     \
	"  --comm NAME,..        only threads or processes so named; * matches any text\n" \
	"  --cpu LIST            only these CPUs, as in 0,2-3\n"                           \
	"  --cgroup PATH         only this cgroup and those below it\n"                    \
	"  --time FROM,TO        seconds into the recording (2,3.5), or clock times\n"     \
	"                        (14:03:10,14:03:20); either may be left out\n"            \
	"  --user-only           hide kernel frames; their time goes to the caller\n"      \
	"  --kernel-only         hide user frames, and samples that have no others\n"      \
	"  --focus REGEX         only stacks that hold such a function\n"                  \
	"  --exclude REGEX       drop stacks that hold such a function\n"                  \
	"  --exclude-self REGEX  drop only such a function's own time\n"                   \
	"  --no-inline           count inlined code as the function that it is in\n"

/* Starts zeroed. */
struct selection {
	struct filter filter;
	bool sorted; /* set before loading, for events in time order */
	struct profile profile;
	struct view view;
};

/* command_next_option(), but it takes the filter options itself and returns only the others. */
int selection_next_option(struct selection *selection, int argc, char **argv, const char *letters,
			  const struct option *options, int *status);

/* Merges the files, or else DEFAULT_PROFILE, and makes the view. Warns if the filters leave none.
 */
bool selection_load(struct selection *selection, char **paths, int count, struct error *error);
void selection_deinit(struct selection *selection);

/* For --limit, where 0 means no limit, and for options that take a percentage. */
bool option_parse_limit(const char *text, size_t *limit, int *status);
bool option_parse_percent(const char *option, const char *text, double max, double *percent,
			  int *status);
