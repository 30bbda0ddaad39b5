// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/go.h"

enum { MAX_FRAME_SIZE = 1 << 30 };

static bool is_runtime(const char *name, const char *function)
{
	size_t prefix = strlen("runtime.");

	return !strncmp(name, "runtime.", prefix) && !strcmp(name + prefix, function);
}

/* These never return to the goroutine, and call the scheduler on an empty stack. */
static bool starts_scheduler_stack(const char *name)
{
	return is_runtime(name, "mcall") || is_runtime(name, "morestack");
}

/* A signal handler makes it look as if the interrupted instruction had called these. */
static bool is_injected(const char *name)
{
	return is_runtime(name, "asyncPreempt") || is_runtime(name, "sigpanic") ||
	       is_runtime(name, "sigpanic0");
}

bool go_find_rule(struct go_table *table, uint64_t address, bool interrupted, unsigned word_size,
		  struct rule *rule)
{
	struct go_function function;
	uint32_t size;

	if (!table || !go_table_find(table, address, &function))
		return false;

	const char *name = function.name;
	bool switches = function.flags & GO_WRITES_SP;

	/* Go's own tracebacks end at its signal handler, but there is a signal frame above it. */
	if ((function.flags & GO_TOP_FRAME && !is_runtime(name, "sigtramp")) ||
	    (!interrupted && starts_scheduler_stack(name))) {
		rule_init_stop(rule, STACK_END_COMPLETE);
	} else if ((switches && address != function.start) || is_runtime(name, "cgocallback")) {
		rule_init_stop(rule, STACK_END_OTHER_STACK);
	} else if (!go_table_frame_size(table, &function, address, &size) ||
		   size > MAX_FRAME_SIZE) {
		rule_init_stop(rule, STACK_END_BAD_CFI);
	} else {
		rule_init_frameless(rule, (int32_t)size, word_size);
		if (is_injected(name))
			rule->flags |= RULE_SIGNAL;
	}
	return true;
}
