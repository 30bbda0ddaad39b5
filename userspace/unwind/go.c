// SPDX-License-Identifier: GPL-2.0-only
#include "unwind/go.h"

#include "base/optional.h"

enum { MAX_FRAME_SIZE = 1 << 30 };

static bool is_runtime(const char *name, const char *function)
{
	size_t prefix = strlen("runtime.");

	return !strncmp(name, "runtime.", prefix) && !strcmp(name + prefix, function);
}

/* A signal handler makes it look as if the interrupted instruction had called these. */
static bool is_injected(const char *name)
{
	return is_runtime(name, "asyncPreempt") || is_runtime(name, "sigpanic") ||
	       is_runtime(name, "sigpanic0");
}

static bool leaves_goroutine_stack(const char *name)
{
	return is_runtime(name, "systemstack") || is_runtime(name, "asmcgocall") ||
	       is_runtime(name, "morestack") || is_runtime(name, "morestack_noctxt");
}

static void describe_frame(int32_t size, unsigned word_size, bool injected, struct rule *rule)
{
	rule_init_frameless(rule, size, word_size);
	if (injected)
		rule->flags |= RULE_SIGNAL;
	if (!HAS_LINK_REGISTER) {
		if (size && word_size == sizeof(uint64_t))
			rule_save_at(rule, REGISTER_FP, -2 * (int32_t)word_size);
		return;
	}
	/* The return address is at the frame's bottom, and the saved fp just below that. */
	if (size) {
		rule_save_at(rule, REGISTER_IP, -size);
		rule_save_at(rule, REGISTER_FP, -size - (int32_t)word_size);
	}
	/* The handler has pushed the link register. */
	if (injected) {
		rule_save_at(rule, REGISTER_LINK, 0);
		rule_save(rule, (struct place){ .number = REGISTER_SP,
						.kind = PLACE_CFA,
						.offset = CALL_ALIGNMENT });
	}
}

bool go_find_rule(struct go_table *table, const struct go_function *function, uint64_t address,
		  bool interrupted, unsigned word_size, struct rule *rule)
{
	const char *name = function->name;
	/* On arm64 it is the kernel that gives clone()'s child its stack, so the table is silent.
	 */
	bool writes_sp = function->flags & GO_WRITES_SP || is_runtime(name, "clone");
	uint32_t size;

	/*
	 * Go's own tracebacks end at its signal handler, but there is a signal frame above it.
	 * mcall() leaves its goroutine for good, and calls the scheduler on an empty stack.
	 */
	if ((function->flags & GO_TOP_FRAME && !is_runtime(name, "sigtramp")) ||
	    (!interrupted && is_runtime(name, "mcall"))) {
		rule_init_stop(rule, STACK_END_COMPLETE);
	} else if ((writes_sp && address != function->start) || is_runtime(name, "cgocallback")) {
		return false;
	} else if (!go_table_frame_size(table, function, address, &size) || size > MAX_FRAME_SIZE) {
		rule_init_stop(rule, STACK_END_BAD_CFI);
	} else {
		describe_frame((int32_t)size, word_size, is_injected(name), rule);
		if (is_runtime(name, "goschedImpl") || is_runtime(name, "preemptPark"))
			rule->flags |= RULE_SCHEDULES;
	}
	return true;
}

/*
 * Most have made a frame before they switch. clone() switches only in the child, and gogo() for
 * good.
 */
void go_find_switch(const struct go_function *function, const struct excerpt *code, uint64_t next,
		    bool interrupted, struct rule *rule)
{
	const char *name = function->name;

	if (is_runtime(name, "clone")) {
		if (interrupted && arch_follows_syscall(code, next) &&
		    arch_infer_clone(code, next, rule))
			return;
	} else if (code->word_size == sizeof(uint64_t) && !strstr(name, "gogo")) {
		if (arch_infer_from_entry(code, function->start, next, rule)) {
			rule->flags |= RULE_SWITCHES;
			return;
		}
		/* Only a decoder could have told that the switch is behind it. */
		if (HAVE_DECODER && !HAS_LINK_REGISTER && leaves_goroutine_stack(name)) {
			rule_init(rule, RULE_GO_SWITCH);
			return;
		}
	}
	rule_init_stop(rule, STACK_END_OTHER_STACK);
}

bool go_find_call(struct go_table *table, const struct excerpt *code, uint64_t address,
		  struct go_call *call)
{
	struct go_function function, callee;

	if (!arch_follows_call(code, address) || !go_table_find(table, address - 1, &function) ||
	    !go_table_frame_size(table, &function, address - 1, &call->frame_size))
		return false;
	call->function = function.start;
	call->callee = arch_callee_before(code, address);
	call->leaves_stack =
		go_table_find(table, call->callee, &callee) && leaves_goroutine_stack(callee.name);
	return true;
}
