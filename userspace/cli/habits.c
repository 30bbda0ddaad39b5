// SPDX-License-Identifier: GPL-2.0-only
#include "cli/habits.h"

#include <stdbool.h>
#include <string.h>

#include "base/vec.h"

/* Commands and options are lists, separated by spaces. */
static const struct {
	const char *commands, *options, *advice;
} habits[] = {
	{ "stat", NULL,
	  "ringprof samples, and does not count: keep 'perf stat' for totals. To see where events "
	  "happen, use 'ringprof record -e EVENT', and for the machine's load, 'ringprof record --counters'." },
	{ "probe", NULL,
	  "A probe needs no set-up: use 'ringprof record -e kprobe:FUNCTION' or '-e uprobe:PATH:FUNCTION', "
	  "and for returns kretprobe or uretprobe." },
	{ "lock", NULL, "Use 'ringprof record --off-cpu', then 'ringprof report --locks'." },
	{ "sched", NULL, "Use 'ringprof record -a --off-cpu', then 'ringprof report --longest'." },
	{ "kmem", NULL, "Use 'ringprof record -e kmem:kmalloc/weight=bytes_alloc/'." },
	{ "archive buildid-cache inject", NULL,
	  "There is no need: a profile has its names, JIT code's too, so just copy it." },
	{ "evlist buildid-list", NULL, "Use 'ringprof info'." },
	{ "flamegraph", NULL, "Use 'ringprof export -o flames.html'." },
	{ "record trace", "-G", "use --cgroup PATH" },
	{ "record trace", "-m --mmap-pages", "use --buffer SIZE, as in --buffer 16M" },
	{ "record", "-c --count", "use -e EVENT/period=N/, or for the timer -F HZ" },
	{ "record", "--all-cpus", "use -a" },
	{ "record", "--all-user --all-kernel",
	  "record both, and give the report --user-only or --kernel-only" },
	{ "record", "-z --compression-level", "a profile is always compressed" },
	{ "report script", "--header --header-only -I", "use 'ringprof info'" },
	{ "report", "-g --call-graph -G --inverted --hierarchy",
	  "use --tree, --callers or --graph" },
	{ "top", "-g --call-graph",
	  "stacks are always taken, and Enter shows a function's callers" },
	{ "report", "--tui --gtk", "use 'ringprof top FILE'" },
	{ "report diff", "--percent-limit", "use --min-percent P" },
	{ "report script diff top", "-d", "use --module NAME" },
	{ "report script diff top", "-c --comms", "use --comm NAME" },
	{ "report script diff top", "-S --symbols", "use --focus REGEX" },
	{ "report script diff", "-C", "use --cpu LIST" },
	{ "report", "-p", "the flat profile is the default; for one process, use --pid PID" },
	{ "report", "-q",
	  "for gprof's call graph, use --graph; for output without a header, --json" },
	{ "report", "-l", "use --by line" },
	{ "report", "-A", "use 'ringprof annotate FUNCTION'" },
	{ "annotate", "-s --symbol", "use 'ringprof annotate --asm FUNCTION'" },
	{ "trace", "-s -c", "use --summary" },
	{ "trace", "-f", "children are always followed" },
};

static bool lists(const char *list, const char *word)
{
	for (size_t length; *list; list += length + (list[length] == ' ')) {
		length = strcspn(list, " ");
		if (length == strlen(word) && !strncmp(list, word, length))
			return true;
	}
	return false;
}

const char *habit_advice(const char *command, const char *option)
{
	for (size_t i = 0; i < ARRAY_SIZE(habits); i++)
		if (lists(habits[i].commands, command) &&
		    (option && habits[i].options ? lists(habits[i].options, option) :
						   !option && !habits[i].options))
			return habits[i].advice;
	return NULL;
}
