// SPDX-License-Identifier: GPL-2.0-only
/* The options that say what to record, for every command that records. */
#pragma once

#include "record/options.h"

/* Values from RECORD_OPTION_FIRST up to RECORD_OPTION_END are taken. */
enum {
	RECORD_OPTION_FIRST = 0x400,
	RECORD_OPTION_CGROUP = RECORD_OPTION_FIRST,
	RECORD_OPTION_UNWIND,
	RECORD_OPTION_STACK_SIZE,
	RECORD_OPTION_BUFFER,
	RECORD_OPTION_USER,
	RECORD_OPTION_SYMBOLS,
	RECORD_OPTION_SOURCE,
	RECORD_OPTION_PRIVATE,
	RECORD_OPTION_COUNTERS,
	RECORD_OPTION_LOGS,
	RECORD_OPTION_OFF_CPU,
	RECORD_OPTION_OFF_CPU_WAKERS,
	RECORD_OPTION_SYSCALLS,
	RECORD_OPTION_MIN_DURATION,
	RECORD_OPTION_MARKERS,
	RECORD_OPTION_CALLS,
	RECORD_OPTION_MAX_DEPTH,
	RECORD_OPTION_END
};

/* Entries for getopt_long(), of those that record and trace both take. */
/* clang-format off */
#define RECORD_SHARED_OPTIONS \
	{ "output", required_argument, NULL, 'o' }, \
	{ "duration", required_argument, NULL, 'd' }, \
	{ "all", no_argument, NULL, 'a' }, \
	{ "pid", required_argument, NULL, 'p' }, \
	{ "cpu", required_argument, NULL, 'C' }, \
	{ "cgroup", required_argument, NULL, RECORD_OPTION_CGROUP }, \
	{ "unwind", required_argument, NULL, RECORD_OPTION_UNWIND }, \
	{ "stack-size", required_argument, NULL, RECORD_OPTION_STACK_SIZE }, \
	{ "buffer", required_argument, NULL, RECORD_OPTION_BUFFER }, \
	{ "user", required_argument, NULL, RECORD_OPTION_USER }, \
	{ "symbols", required_argument, NULL, RECORD_OPTION_SYMBOLS }, \
	{ "source", required_argument, NULL, RECORD_OPTION_SOURCE }, \
	{ "private", no_argument, NULL, RECORD_OPTION_PRIVATE }, \
	{ "event", required_argument, NULL, 'e' }, \
	{ "off-cpu", optional_argument, NULL, RECORD_OPTION_OFF_CPU }, \
	{ "off-cpu-wakers", no_argument, NULL, RECORD_OPTION_OFF_CPU_WAKERS }, \
	{ "syscalls", optional_argument, NULL, RECORD_OPTION_SYSCALLS }, \
	{ "min-duration", required_argument, NULL, RECORD_OPTION_MIN_DURATION }, \
	{ "markers", optional_argument, NULL, RECORD_OPTION_MARKERS }, \
	{ "counters", no_argument, NULL, RECORD_OPTION_COUNTERS }, \
	{ "logs", no_argument, NULL, RECORD_OPTION_LOGS }
/* clang-format on */

#define RECORD_TARGETS_HELP                                                       \
	"Targets:\n"                                                              \
	"  -a, --all               the whole system, also with a command or -p\n" \
	"  -p, --pid PID,..        these processes and their descendants\n"       \
	"  -C, --cpu CPUS          only on these CPUs, such as 0,2-5\n"           \
	"  --cgroup PATH           only this v2 cgroup's subtree; a command sets how long\n"

void record_options_init(struct record_options *options);
void record_options_deinit(struct record_options *options);

/* Takes one of those, or one of the letters o F d a p C e. Returns 0, or complains and returns 2.
 */
int record_options_take(struct record_options *options, int option, const char *value);
