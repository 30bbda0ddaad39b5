// SPDX-License-Identifier: GPL-2.0-only
/*
 * The data model: what a recording builds, a file holds, and every report and export reads.
 *
 * Tables refer to each other by index. String 0 is empty and stack 0 has no frames. Every string is
 * one line of valid UTF-8 without control characters. Times are nanoseconds since 1970.
 *
 * An enum that ends in X_UNKNOWN has its values in the file format. A newer recorder may write that
 * value or any above it, which is kept as it is: pass it through known_or() to index a table.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/vec.h"

typedef uint32_t string_id;

enum {
	PROFILE_MAX_STRING = 64 * 1024, /* bytes; longer ones are cut */
	PROFILE_MAX_DEPTH = 8192,	/* frames in a stack, user and kernel together */
	PROFILE_MAX_LOCATIONS = 255,	/* a function and those inlined into it, at one address */
	PROFILE_MAX_FIELDS = 255,
	PROFILE_MAX_KINDS = 65535,
	PROFILE_MAX_CPUS = 65535,
	PROFILE_MAX_WARNINGS = 1000,
};

static inline uint32_t known_or(uint32_t value, uint32_t unknown)
{
	return MIN(value, unknown);
}

/* Where code came from, and so what a frame's address means. */
enum module_kind {
	MODULE_ELF,    /* the link-time address, as objdump shows it */
	MODULE_UNREAD, /* a file that could not be read: the offset in it */
	MODULE_JIT,    /* generated code: the run-time address; 0 for a runtime's own frame */
	MODULE_KERNEL, /* the kernel, a kernel module or BPF: the run-time address */
	MODULE_LABEL,  /* no code, but a name that a program gave to a scope: 0 */
	MODULE_UNKNOWN
};

struct module {
	uint64_t anchor; /* the core kernel: the run-time address of KERNEL_ANCHOR_SYMBOL, or 0 */
	string_id path;	 /* or "[vdso]", "[jit]", "[java]", "[kernel]", "[ext4]" */
	string_id build_id; /* hexadecimal; empty if there is none */
	uint32_t kind;	    /* enum module_kind */
	uint32_t zero;	    /* fills the padding, since modules are compared as bytes */
};

#define KERNEL_ANCHOR_SYMBOL "schedule"

/* A place in a function. The file is empty and the line 0 where unknown. */
struct location {
	string_id function, file;
	uint32_t line;
};

/*
 * One address. In a caller it lies inside the call instruction (the return address less one). The
 * same address may have several frames, as after a merge: group by name, never by index.
 *
 * A label's symbol_offset says how many of the functions in the frame before it lie outside its
 * scope, or is 0 for all of them.
 */
struct frame {
	uint64_t address;
	uint32_t module;
	uint32_t symbol_offset;	 /* from the start of the last location's function, or else of its
				    unwind entry */
	uint32_t first_location; /* innermost first: all but the last were inlined */
	uint32_t location_count; /* 0 for an address without a name */
};

/* Why a user stack ends where it does. */
enum stack_end {
	STACK_END_NO_USER,  /* there is no user stack: a kernel thread, exec, exit, --unwind none */
	STACK_END_COMPLETE, /* at its outermost frame; every later value is "[truncated]" */
	STACK_END_NO_CFI,
	STACK_END_BAD_CFI,
	STACK_END_BAD_FRAME_POINTER,
	STACK_END_UNKNOWN_MAPPING,
	STACK_END_UNREADABLE_FILE,
	STACK_END_STACK_SIZE,
	STACK_END_RING_FULL,
	STACK_END_NOT_RESIDENT,
	STACK_END_OTHER_STACK,
	STACK_END_DEPTH,
	STACK_END_RUNTIME_CHANGED,
	STACK_END_RUNTIME_UNREADABLE,
	STACK_END_GENERATED_CODE,
	STACK_END_UNKNOWN
};

/* What the CPU was running. */
enum context { CONTEXT_USER, CONTEXT_KERNEL, CONTEXT_SOFTIRQ, CONTEXT_UNKNOWN };

/* Read in place with profile_stack(). */
struct stack {
	uint16_t depth;
	uint8_t end;	   /* enum stack_end */
	uint8_t context;   /* enum context */
	uint32_t frames[]; /* outermost first; kernel frames follow user frames */
};

#define SOURCE_FOLDED "folded"

/* Where a recording was made. */
struct origin {
	string_id host, kernel;
	string_id source;	/* "module", "perf" or SOURCE_FOLDED */
	string_id architecture; /* as uname -m spells it; empty also means x86_64 */
	string_id recorder;	/* ringprof's version */
	string_id command;	/* what was recorded; empty for the whole system */
	string_id tags;		/* KEY=VALUE pairs, separated by commas */
	uint32_t cpus;
	uint32_t frequency; /* Hz; 0 with the timer off */
};

/* One program in one process: fork makes one, and each exec another with the same pid and start. */
struct process {
	uint64_t start;	    /* when it was forked */
	uint64_t exec_time; /* when this program replaced the last; 0 for the first one seen */
	uint32_t origin, pid;
	/* The fields above identify it. Those below may be learnt later. */
	uint64_t end; /* 0 if it outlived the recording; else its exit, or the next exec */
	uint32_t ppid;
	string_id name, command;
};

/* A thread under one name in one cgroup: a rename or a move makes another, with the same tid. */
struct thread {
	uint32_t process, tid;
	string_id name, cgroup;
};

/* What an event's weight means. */
enum measure {
	MEASURE_SAMPLED,  /* nanoseconds that a sample stands for; shown as samples */
	MEASURE_DURATION, /* nanoseconds from the event's time on; shown as microseconds */
	MEASURE_COUNT,	  /* occurrences */
	MEASURE_BYTES,
	MEASURE_AMOUNT, /* of whatever the field counts that the events were weighed by */
	MEASURE_UNKNOWN
};

struct kind {
	string_id name;
	uint32_t measure; /* enum measure */
};

#define KIND_CPU "cpu"

/* What a field's value means. */
enum field_type {
	FIELD_SIGNED,
	FIELD_UNSIGNED,
	FIELD_HEX,
	FIELD_REAL,   /* a double's bits */
	FIELD_STRING, /* these three are indexes */
	FIELD_THREAD,
	FIELD_STACK,
	FIELD_UNKNOWN
};

struct field {
	string_id name;
	uint32_t type; /* enum field_type */
	uint64_t value;
};

struct event {
	uint64_t time, weight;
	uint32_t thread, stack;
	uint32_t fields; /* a list in field_lists; 0 if there are none */
	uint16_t kind, cpu;
};

/* What happened to samples other than being recorded. The values are in the file format. */
enum tally {
	TALLY_IDLE,	 /* samples of an idle CPU: not a loss */
	TALLY_THROTTLED, /* samples not taken, whose time is in the weight of others: not a loss */
	TALLY_SHORTENED, /* recorded, with a stack copy cut because a ring was filling */
	TALLY_LOST_RING_FULL, /* this and those up to TALLY_LOSSES_END are losses */
	TALLY_LOST_NESTED,
	TALLY_LOST_LATE,
	TALLY_LOST_READER,
	TALLY_LOST_RECORDS, /* map and task records */
	TALLY_LOST_FILES,   /* files that could not be handed over */
	TALLY_LOST_PROGRAM, /* markers and calls for which a program had no room */
	TALLY_LOST_THREADS, /* waits and system calls of threads that the module had no room for */
	TALLY_LOST_KERNEL,  /* perf samples that the kernel dropped from a ring with room */
	TALLY_LOSSES_END,
	TALLY_PAUSED = TALLY_LOSSES_END, /* nanoseconds that programs had paused, added up */
	TALLY_HEAP_RECORDS, /* those among the losses that told of an allocation or a free */
	TALLY_COUNT
};

/* A stretch of one recording. */
struct interval {
	uint64_t start, end;
	uint32_t origin;
};

struct profile {
	struct interner strings, stacks, field_lists;
	VEC(struct origin) origins;
	VEC(struct interval) intervals;
	VEC(struct module) modules;
	VEC(struct frame) frames;
	VEC(struct location) locations;
	VEC(struct process) processes;
	VEC(struct thread) threads;
	VEC(struct kind) kinds;
	VEC(struct event) events;   /* nearly in time order; see timeline_sort() */
	VEC(uint64_t) event_counts; /* see event_count() */
	uint64_t time_step;	 /* if not 0, an event may be a sum for so long from its time on */
	VEC(string_id) warnings; /* what the recorder warned of */
	uint64_t tallies[TALLY_COUNT];
	struct map unknown_tallies; /* from a later value of enum tally to its amount */
	uint32_t version;	    /* of the file format */

	/* Private: the keys that keep the tables free of repeats, and changes not yet written. */
	struct interner origin_keys, module_keys, process_keys, thread_keys, kind_keys, frame_keys;
	VEC(uint32_t) keyed_frames; /* for each of frame_keys; only copies have these */
	VEC(uint32_t) named_frames, changed_processes;
};

void profile_init(struct profile *profile);
void profile_deinit(struct profile *profile);

/* Each returns the index of the entry, which is new unless an equal one exists. */
string_id profile_add_string(struct profile *profile, const char *text);
string_id profile_add_text(struct profile *profile, const char *text, size_t length);
uint32_t profile_add_origin(struct profile *profile, struct origin origin);
uint32_t profile_add_module(struct profile *profile, struct module module);
uint32_t profile_add_thread(struct profile *profile, struct thread thread);
uint16_t profile_add_kind(struct profile *profile, struct kind kind);
uint32_t profile_add_stack(struct profile *profile, const struct stack *stack);
uint32_t profile_add_fields(struct profile *profile, const struct field *fields, size_t count);
/* Also updates a known process, with each of the later fields that is not zero. */
uint32_t profile_add_process(struct profile *profile, struct process process);
/* Returns whether it is new. */
bool profile_add_warning(struct profile *profile, const char *text);

/* Always a new frame, without a name until profile_name_frame(), which may be repeated. */
uint32_t profile_add_frame(struct profile *profile, uint32_t module, uint64_t address);
void profile_name_frame(struct profile *profile, uint32_t frame, uint32_t symbol_offset,
			const struct location *locations, size_t count);

static inline const char *profile_string(const struct profile *profile, string_id id)
{
	return profile->strings.entries.items[id].data;
}

static inline size_t profile_stack_count(const struct profile *profile)
{
	return profile->stacks.entries.count;
}

static inline const struct stack *profile_stack(const struct profile *profile, uint32_t id)
{
	return profile->stacks.entries.items[id].data;
}

/* How many of the recorded events this stands for: 1, unless they were summed or folded.
 */
static inline uint64_t event_count(const struct profile *profile, const struct event *event)
{
	size_t index = ((uintptr_t)event - (uintptr_t)profile->events.items) / sizeof(*event);

	return index < profile->event_counts.count ? profile->event_counts.items[index] : 1;
}

static inline bool stack_is_truncated(const struct stack *stack)
{
	return stack->end > STACK_END_COMPLETE;
}

static inline bool measure_is_time(enum measure measure)
{
	return measure == MEASURE_SAMPLED || measure == MEASURE_DURATION;
}

/* The value of a key in an origin's tags, which runs to the next comma; or NULL. */
const char *tags_find(const char *tags, const char *key, size_t length);

/* That release stated no architecture and no unwind entries. Its profiles read as they did then. */
bool profile_is_of_first_release(const struct profile *profile);

/* Folded stacks have only names and counts: their times are made up, and they have no threads. */
bool profile_is_folded(const struct profile *profile);

/* Room to build a stack of any depth; free() it. */
struct stack *stack_create(void);

/* The nanoseconds that count as one sample: the shortest period of all origins. Never 0. */
uint64_t profile_period(const struct profile *profile);
/* The first and last moments covered, and the sum of all intervals. */
uint64_t profile_start(const struct profile *profile);
uint64_t profile_end(const struct profile *profile);
uint64_t profile_duration(const struct profile *profile);
/* For work that decodes machine code. `action` completes "cannot ..." in the error. */
bool profile_require_architecture(const struct profile *profile, const char *action,
				  struct error *error);
