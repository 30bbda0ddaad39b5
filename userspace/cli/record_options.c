// SPDX-License-Identifier: GPL-2.0-only
#include "cli/record_options.h"

#include <limits.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/event_option.h"
#include "events/syscall_table.h"

#define DEFAULT_MIN_WAIT (100 * NS_PER_US)

enum { HIGHEST_PID = 4 << 20 };

void record_options_init(struct record_options *options)
{
	*options = (struct record_options){ .output = DEFAULT_PROFILE,
					    .frequency = RECORD_DEFAULT_FREQUENCY,
					    .min_wait = DEFAULT_MIN_WAIT };
}

void record_options_deinit(struct record_options *options)
{
	vec_free(&options->pids);
	vec_free(&options->cpus);
	vec_for_each(glob, &options->syscalls)
		free(*glob);
	vec_free(&options->syscalls);
	vec_for_each(event, &options->events)
		free(event->name);
	vec_free(&options->events);
	free(options->tags);
	free(options->markers);
}

static int take_size(const char *name, const char *value, uint32_t least, uint32_t most,
		     uint32_t *size)
{
	uint64_t bytes;

	if (!parse_size(value, &bytes) || bytes < least || bytes > most)
		return command_misused("bad %s '%s': give a size from %uK to %uM", name, value,
				       least >> 10, most >> 20);
	*size = (uint32_t)bytes;
	return 0;
}

static int take_pids(const char *value, struct number_list *pids)
{
	bool valid = !strchr(value, '-') && parse_number_list(value, HIGHEST_PID, pids);

	vec_for_each(pid, pids)
		valid = valid && *pid;
	return valid ? 0 :
		       command_misused("bad -p '%s': give process ids, such as 812,1047", value);
}

static int take_time(const char *name, const char *value, uint64_t *nanoseconds)
{
	if (parse_duration(value, nanoseconds) && *nanoseconds <= INT64_MAX)
		return 0;
	return command_misused("bad %s '%s': give a time, such as 50us or 10ms", name, value);
}

static int take_syscalls(struct record_options *options, const char *value)
{
	for (const char *glob = value;; glob += strcspn(glob, ",") + 1) {
		int length = (int)strcspn(glob, ",");

		if (!length)
			return command_misused(
				"bad --syscalls '%s': give names or globs, such as read,open*",
				value);
		vec_push(&options->syscalls, alloc_printf("%.*s", length, glob));
		if (!syscall_exists(options->syscalls.items[options->syscalls.count - 1]))
			return command_misused("bad --syscalls '%s': no system call matches '%.*s'",
					       value, length, glob);
		if (!glob[length])
			return 0;
	}
}

static int take_markers(const char *value, char **globs)
{
	enum { LONGEST = 600 }; /* as rules they may be twice as long, and ctl needs room too */
	char *all = *globs ? alloc_printf("%s,%s", *globs, value) : alloc_string(value);
	size_t length = strlen(all);

	free(*globs);
	*globs = all;
	if (!*value || *all == ',' || all[length - 1] == ',' || strstr(all, ",,") ||
	    strchr(all, '\n'))
		return command_misused("bad --markers '%s': give globs, such as 'db.*,request'",
				       value);
	return length <= LONGEST ?
		       0 :
		       command_misused("bad --markers: give at most %d bytes of globs", LONGEST);
}

static int take_word(struct record_options *options, int option, const char *value)
{
	if (option == RECORD_OPTION_UNWIND) {
		if (!parse_unwind_mode(value, &options->unwind))
			return command_misused("bad --unwind '%s': give dwarf, fp or none", value);
	} else if (option == RECORD_OPTION_SOURCE) {
		if (!strcmp(value, "module"))
			options->source = SOURCE_MODULE;
		else if (!strcmp(value, "perf"))
			options->source = SOURCE_PERF;
		else
			return command_misused("bad --source '%s': give module or perf", value);
	} else {
		options->tables_only = !strcmp(value, "table");
		if (!options->tables_only && strcmp(value, "full") != 0)
			return command_misused("bad --symbols '%s': give full or table", value);
	}
	return 0;
}

int record_options_take(struct record_options *options, int option, const char *value)
{
	uint64_t number;

	switch (option) {
	case 'o':
		options->output = value;
		return *value ? 0 : command_misused("bad -o '': give a file's name, or -");
	case 'F':
		if (!parse_number(value, &number) || number > RECORD_MAX_FREQUENCY)
			return command_misused("bad -F '%s': give samples a second, from 0 to %d",
					       value, RECORD_MAX_FREQUENCY);
		options->frequency = (uint32_t)number;
		return 0;
	case 'd':
		if (!parse_duration(value, &options->duration) || !options->duration)
			return command_misused("bad -d '%s': give seconds, such as 10 or 0.5",
					       value);
		return 0;
	case 'a':
		options->whole_system = true;
		return 0;
	case 'p':
		return take_pids(value, &options->pids);
	case 'C':
		if (!parse_number_list(value, PROFILE_MAX_CPUS - 1, &options->cpus))
			return command_misused("bad -C '%s': give CPU numbers, such as 0,2-5",
					       value);
		return 0;
	case 'e':
		return event_option_take(options, value);
	case RECORD_OPTION_OFF_CPU:
		options->off_cpu = true;
		return value ? take_time("--off-cpu", value, &options->min_wait) : 0;
	case RECORD_OPTION_OFF_CPU_WAKERS:
		options->off_cpu = options->off_cpu_wakers = true;
		return 0;
	case RECORD_OPTION_SYSCALLS:
		return take_syscalls(options, value ? value : "*");
	case RECORD_OPTION_MIN_DURATION:
		return take_time("--min-duration", value, &options->min_duration);
	case RECORD_OPTION_CGROUP:
		options->cgroup = value;
		return 0;
	case RECORD_OPTION_STACK_SIZE:
		return take_size("--stack-size", value, RECORD_MIN_STACK_SIZE,
				 RECORD_MAX_STACK_SIZE, &options->stack_size);
	case RECORD_OPTION_BUFFER:
		return take_size("--buffer", value, RECORD_MIN_BUFFER, RECORD_MAX_BUFFER,
				 &options->buffer_size);
	case RECORD_OPTION_USER:
		options->user = value;
		return 0;
	case RECORD_OPTION_PRIVATE:
	case RECORD_OPTION_LOGS:
		*(option == RECORD_OPTION_LOGS ? &options->logs : &options->is_private) = true;
		if (options->logs && options->is_private)
			return command_misused("--logs does not go with --private: "
					       "a line of a log can hold anything");
		return 0;
	case RECORD_OPTION_MARKERS:
		return take_markers(value ? value : "*", &options->markers);
	case RECORD_OPTION_CALLS:
		options->calls = true;
		return 0;
	case RECORD_OPTION_MAX_DEPTH:
		if (!parse_number(value, &number) || !number || number > UINT16_MAX)
			return command_misused("bad --max-depth '%s': give a number from 1 to %d",
					       value, UINT16_MAX);
		options->max_depth = (uint32_t)number;
		return 0;
	case RECORD_OPTION_COUNTERS:
		options->counters = true;
		return 0;
	default:
		return take_word(options, option, value);
	}
}
