// SPDX-License-Identifier: GPL-2.0-only
/* The options of `perf record` that have a plain meaning here. */
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "cli/record_options.h"
#include "privsep/procfs.h"
#include "record/users.h"

static int take_call_graph(const struct option_use *use)
{
	struct source_settings *source = use->target;
	uint64_t bytes;

	if (text_starts_with(use->value, "dwarf,") &&
	    parse_size(use->value + strlen("dwarf,"), &bytes) && bytes &&
	    bytes <= RECORD_MAX_STACK_SIZE) {
		source->unwind = UNWIND_DWARF;
		source->stack_size = (uint32_t)MAX(bytes, RECORD_MIN_STACK_SIZE);
		return 0;
	}
	if (parse_unwind_mode(use->value, &source->unwind))
		return 0;
	return option_refuse(use, "give dwarf, dwarf,SIZE (up to 1M) or fp");
}

static int take_tids(const struct option_use *use)
{
	if (!strchr(use->value, '-') && parse_number_list(use->value, MAX_PID, use->target))
		return 0;
	return option_refuse(use, "give thread ids, such as 812,1047");
}

static int take_uid(const struct option_use *use)
{
	struct source_settings *source = use->target;
	const struct passwd *user = user_find(use->value);
	uint64_t uid = user ? user->pw_uid : 0;

	if (!user && (!parse_number(use->value, &uid) || uid >= UINT32_MAX))
		return option_refuse(use, "there is no such user; give a name or a number");
	source->has_uid = true;
	source->uid = (uint32_t)uid;
	return 0;
}

const struct option_row perf_record_options[] = {
	{ "tid", 't', "TID,..", take_tids, RECORD_AT(source.tids),
	  "only these threads; a command then only sets how long" },
	{ "uid", 'u', "USER", take_uid, RECORD_AT(source),
	  "only this user's processes; a command then only sets how long" },
	{ NULL, 'g', NULL, option_ignore, .help = "record stacks, as is done anyway" },
	{ "call-graph", 0, "MODE", take_call_graph, RECORD_AT(source),
	  "dwarf, dwarf,SIZE or fp: as --unwind and --stack-size" },
	{ "quiet", 'q', NULL, STORE(struct record_options, source.is_quiet),
	  "print only errors, warnings and losses" },
	{ 0 },
};

/* A number in /proc/ID/status, or 0. */
static uint32_t read_status(uint32_t id, const char *heading)
{
	char *text = path_read_text("/proc/%u/status", id);
	const char *line = text ? strstr(text, heading) : NULL;
	uint32_t number = line ? (uint32_t)strtoul(line + strlen(heading), NULL, 10) : 0;

	free(text);
	return number;
}

static int follow_threads(struct source_settings *source)
{
	struct map seen = { 0 };
	struct error error;
	int status = 0;

	vec_for_each(tid, &source->tids) {
		uint32_t pid = read_status(*tid, "\nTgid:");

		if (!pid) {
			error_set(&error, "cannot record thread %u: there is no such thread", *tid);
			error_advise(&error, "Look its id up with 'ps -eLf' or 'top -H'.");
			status = command_fail(&error);
			break;
		}
		if (map_number(&seen, pid) == source->pids.count)
			vec_push(&source->pids, pid);
	}
	map_deinit(&seen);
	return status;
}

static bool belongs_to(uint32_t pid, uint32_t uid)
{
	struct stat status;

	return !stat(text_format("/proc/%u", pid).text, &status) && status.st_uid == uid;
}

/* Root watches the whole system, and so also sees the user's next login. Others may not. */
static int follow_user(struct source_settings *source)
{
	struct number_list all = { 0 };
	struct error error;

	source->whole_system = !geteuid();
	if (source->whole_system)
		return 0;
	proc_list(0, &all);
	vec_for_each(pid, &all)
		if (belongs_to(*pid, source->uid) &&
		    !belongs_to(read_status(*pid, "\nPPid:"), source->uid))
			vec_push(&source->pids, *pid);
	vec_free(&all);
	if (source->pids.count)
		return 0;
	error_set(&error, "cannot record user %u: none of that user's processes is in sight",
		  source->uid);
	error_advise(&error, "Run ringprof with sudo, which also records those that start later.");
	return command_fail(&error);
}

/* perf's names for the timer are no events here, and its modifiers are filters of a report. */
static int take_perf_events(struct record_options *options)
{
	size_t kept = 0;

	vec_for_each(event, &options->collect.events.probes) {
		const char *modifiers = strchr(event->name, ':');

		if (modifiers && modifiers[1] && !modifiers[1 + strspn(modifiers + 1, "ukhpPGH")] &&
		    !text_starts_with(event->name, "kprobe:") &&
		    !text_starts_with(event->name, "kretprobe:"))
			return command_misused(
				"bad -e '%s': leave '%s' out, and give the report --user-only or --kernel-only",
				event->name, modifiers);
		if (strcmp(event->name, "cpu-clock") != 0 && strcmp(event->name, "task-clock") != 0)
			options->collect.events.probes.items[kept++] = *event;
		else if (event->period || event->has_unwind || event->weight ||
			 event->has_arguments)
			return command_misused(
				"%s is the timer, and takes no options: use -F HZ and --unwind",
				event->name);
		else if (!options->source.frequency)
			options->source.frequency = RECORD_DEFAULT_FREQUENCY;
	}
	options->collect.events.probes.count = kept;
	return 0;
}

int record_perf_complete(struct record_options *options)
{
	struct source_settings *source = &options->source;
	bool has_tids = source->tids.count;

	if (has_tids + source->has_uid + (source->pids.count > 0) > 1 ||
	    (has_tids && source->whole_system))
		return command_misused(
			"-t, -u and -p each say what to record, and -t does not go with -a: choose one");
	if (options->collect.events.heap_interval && (has_tids || source->has_uid))
		return command_misused("--heap must see every free: it does not go with -t or -u");

	int status = take_perf_events(options);

	return status ? status : source->has_uid ? follow_user(source) : follow_threads(source);
}
