// SPDX-License-Identifier: GPL-2.0-only
#include "profile/summary.h"

#include "profile/fields.h"

const struct explanation stack_end_explanations[STACK_END_UNKNOWN + 1] = {
	[STACK_END_NO_USER] = { "no-user-stack", "no user stack", NULL },
	[STACK_END_COMPLETE] = { "complete", "complete", NULL },
	[STACK_END_NO_CFI] = { "no-cfi", "code without unwind information",
			       "install its debug package, or build it with unwind tables" },
	[STACK_END_BAD_CFI] = { "bad-cfi", "unwind information that leads nowhere",
				"hand-written assembly needs correct .cfi directives" },
	[STACK_END_BAD_FRAME_POINTER] = { "bad-frame-pointer", "code that keeps no frame pointer",
					  "if it was recorded with --unwind fp, leave that out" },
	[STACK_END_UNKNOWN_MAPPING] = { "unknown-mapping", "an address in no known mapping",
					"if records were lost, record with a larger --buffer" },
	[STACK_END_UNREADABLE_FILE] = { "unreadable-file", "a binary that could not be read",
					"keep it unchanged and reachable while recording" },
	[STACK_END_STACK_SIZE] = { "stack-size", "a stack larger than the copy",
				   "record with a larger --stack-size; over 64K, that needs the module" },
	[STACK_END_RING_FULL] = { "ring-full", "a copy shortened because the ring was filling",
				  "record with a larger --buffer or a lower -F" },
	[STACK_END_NOT_RESIDENT] = { "not-resident", "a stack page that was not in memory",
				     "more memory, if it is swapping; the module, if this is from perf events" },
	[STACK_END_OTHER_STACK] = { "other-stack", "callers on another stack",
				    "nothing: only the stack in use is copied" },
	[STACK_END_DEPTH] = { "depth", "over 4,096 frames", "nothing: that is the limit" },
	[STACK_END_RUNTIME_CHANGED] = { "runtime-changed",
					"a runtime's frames that were changing or made no sense",
					"nothing: the rest could have been false" },
	[STACK_END_RUNTIME_UNREADABLE] = { "runtime-unreadable",
					   "a runtime's memory that could not be read",
					   "record as root; nothing, if the process had just exited" },
	[STACK_END_GENERATED_CODE] = { "generated-code",
				       "generated code whose frame could not be measured",
				       "if it is known to keep frame pointers, record with --unwind fp" },
	[STACK_END_UNKNOWN] = { "unknown", "an unknown cause",
				"read the profile with a newer ringprof" },
};

const struct explanation tally_explanations[TALLY_LOSSES_END] = {
	[TALLY_IDLE] = { "idle", "samples of an idle CPU", NULL },
	[TALLY_THROTTLED] = { "throttled",
			      "samples not taken: the governor lowered the rate, and weights keep totals true",
			      "a lower -F or a larger --buffer keeps the rate steady" },
	[TALLY_SHORTENED] = { "shortened", "stack copies shortened because a ring was filling",
			      "record with a larger --buffer or a lower -F" },
	[TALLY_LOST_RING_FULL] = { "ring-full", "samples lost because a ring was full",
				   "record with a larger --buffer or a lower -F" },
	[TALLY_LOST_NESTED] = { "nested", "samples lost because they interrupted another", NULL },
	[TALLY_LOST_LATE] = { "late", "samples lost because the timer was held up for long", NULL },
	[TALLY_LOST_READER] = { "reader", "records that the reader could not use", NULL },
	[TALLY_LOST_RECORDS] = { "records", "map and task records lost",
				 "record with a larger --buffer" },
	[TALLY_LOST_FILES] = { "files", "mapped files that could not be held for the reader",
			       NULL },
	[TALLY_LOST_PROGRAM] = { "program", "markers and calls that a program had no room for",
				 "record with a larger --buffer, or choose fewer of them" },
	[TALLY_LOST_THREADS] = { "threads",
				 "waits and system calls lost because there were too many threads",
				 "start the recording once the threads exist, or record fewer processes" },
	[TALLY_LOST_KERNEL] = { "kernel", "samples that the kernel dropped though a ring had room",
				NULL },
};

void summary_add(struct summary *summary, const struct profile *profile)
{
	size_t cpu = 0;

	while (cpu < profile->kinds.count && strcmp(kind_name(profile, cpu), KIND_CPU) != 0)
		cpu++;
	vec_for_each(event, &profile->events) {
		summary->samples += event->kind == cpu;
		summary->ends[known_or(profile_stack(profile, event->stack)->end,
				       STACK_END_UNKNOWN)]++;
	}
	summary->events += profile->events.count;
	for (size_t i = 0; i < TALLY_COUNT; i++)
		summary->tallies[i] += profile->tallies[i];
	map_for_each(slot, &profile->unknown_tallies)
		summary->unknown_tallies += slot->value;
}

uint64_t summary_user_stacks(const struct summary *summary)
{
	return summary->events - summary->ends[STACK_END_NO_USER];
}

uint64_t tallies_lost(const uint64_t tallies[TALLY_COUNT])
{
	uint64_t lost = 0;

	for (size_t i = TALLY_LOST_RING_FULL; i < TALLY_LOSSES_END; i++)
		lost += tallies[i];
	return lost;
}
