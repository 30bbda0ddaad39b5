// SPDX-License-Identifier: GPL-2.0-only
/*
 * The part of a profile that passes a filter. Every report and export reads one.
 *
 *	struct path path = { 0 };
 *
 *	vec_for_each(used, &view.stacks) {
 *		view_expand(&view, used->stack, &path);
 *		vec_for_each(id, &path)
 *			puts(view_function(&view, *id)->name);
 *	}
 *	vec_free(&path);
 *
 * Work for each distinct stack where you can: there are far fewer of them than events.
 */
#pragma once

#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "profile/filter.h"
#include "profile/profile.h"
#include "profile/timeline.h"

#define NAME_TRUNCATED "[truncated]"
#define NAME_UNKNOWN "[unknown]"
#define NO_MODULE UINT32_MAX

/* Where code ran. CODE_NONE is for "[truncated]", and for "[unknown]": an event without frames. */
enum code_type { CODE_USER, CODE_KERNEL, CODE_JIT, CODE_LABEL, CODE_UNKNOWN, CODE_NONE };

/* One name in one module path, inlined or not. Without a name, one unwind entry, or one address. */
struct function {
	const char *name;   /* "main", "libfoo.so+0x1234", "[truncated]" */
	const char *module; /* its path; empty for CODE_NONE */
	const char *file;   /* of the first entry seen that has one, or empty */
	uint8_t code_type;  /* enum code_type */
	bool named;	    /* by a symbol */
};

/* One line of a displayed stack. Equal entries have one number, across merged files too. */
struct entry {
	uint64_t address; /* as in struct frame; entries inlined at an address share it */
	uint32_t function;
	uint32_t module; /* in the profile, or NO_MODULE */
	string_id file;
	uint32_t line;
	uint32_t symbol_offset;
	uint16_t code_type; /* enum code_type */
	uint16_t inlined;   /* 1 if inlined into the entry before it */
};

/* Entries' numbers, outermost first. */
struct path {
	VEC_FIELDS(uint32_t);
};

/* The selected events that have one of the profile's stacks. Two may expand alike. */
struct used_stack {
	uint32_t stack;
	uint32_t leaf; /* the last entry of its path */
	uint64_t weight, events;
};

struct view {
	const struct profile *profile;
	const struct filter *filter; /* of use only while its owner keeps it */
	/*
	 * In the profile's order, and cut to the time range. A call weighs only its own time, so
	 * that calls add up as samples do; but not with the filter's `many_kinds` or `longest`.
	 */
	struct event_list events;
	VEC(struct used_stack) stacks; /* by the stack's number */
	/* Some entries and functions may be in no selected event. */
	VEC(struct entry) entries;
	VEC(struct function) functions;

	bool *kinds;	      /* for each of the profile's, whether it is selected */
	const char *kind;     /* "cpu", "wall", or several names joined by '+' */
	enum measure measure; /* of the selected kinds; MEASURE_DURATION if they differ */
	uint64_t unit;	      /* the weight that counts as one */
	uint64_t weight;      /* of all selected events */
	uint64_t unfiltered;  /* the weight of all events of the selected kinds */
	uint64_t start, end;  /* the part of the recording that is in the time range */
	uint64_t duration;    /* the time recorded in that part, without gaps between files */
	bool defaulted;	      /* the filter named no kind */
	bool wall;	      /* the filter named KIND_WALL alone */
	bool calls;	      /* the events are all calls */
	int call_kind, span_kind, stall_kind, wait_kind; /* in the profile, or -1 */

	uint32_t truncated, unknown; /* the entries of those names */

	/* Private. */
	struct stack_state *stack_states;
	struct frame_entries *frames;
	struct path frame_entries;
	struct interner entry_keys, function_keys;
	struct arena arena;
	bool user_only, kernel_only, no_inline;
};

/*
 * The profile must outlast the view, unchanged: the filter need not. After
 * a failure there is nothing to release, and view_deinit() does no harm.
 */
bool view_init(struct view *view, const struct profile *profile, const struct filter *filter,
	       struct error *error);
void view_deinit(struct view *view);

/*
 * Replaces `path` with the entries of a selected event's stack, of which there is at least one. If
 * the filter has `longest` set, the stack may also be one from an event's fields.
 */
void view_expand(const struct view *view, uint32_t id, struct path *path);

/* The function called, for a call; otherwise event_title(). The event is one of the view's. */
const char *view_title(const struct view *view, const struct event *event);
/* The name of an event without frames, such as a span, to show in place of a stack; or 0. */
string_id view_stackless_name(const struct view *view, const struct event *event);
/* Whether the event is one stretch of time. A sample is not, and nor is a sum of short waits. */
bool view_is_slice(const struct view *view, const struct event *event);

/* Whether a kind is selected. It may be -1. */
static inline bool view_has_kind(const struct view *view, int kind)
{
	return kind >= 0 && view->kinds[kind];
}

static inline const struct entry *view_entry(const struct view *view, uint32_t entry)
{
	return &view->entries.items[entry];
}

static inline const struct function *view_function(const struct view *view, uint32_t entry)
{
	return &view->functions.items[view->entries.items[entry].function];
}

/* As in folded stacks: "_[k]" (even if inlined), "_[i]", "_[j]", "_[l]", "_[?]" or "". */
const char *entry_suffix(const struct entry *entry);

/* What view_count() counts, in the plural: "samples", "microseconds", "bytes" and so on. */
const char *measure_unit_name(enum measure measure);
/* A weight for people to read: a time, a size or a plain number. */
struct short_text measure_text(enum measure measure, uint64_t weight);

/* A weight in samples, microseconds or events, to the nearest. Add weights first, convert last. */
static inline uint64_t view_count(const struct view *view, uint64_t weight)
{
	return weight / view->unit + (weight % view->unit >= (view->unit + 1) / 2);
}

/* A weight that was scaled or divided, as a whole number again. */
static inline uint64_t weight_round(double weight)
{
	return weight < 0x1p63 ? (uint64_t)llround(weight) : INT64_MAX;
}

static inline double view_percent(const struct view *view, uint64_t weight)
{
	return view->weight ? 100.0 * (double)weight / (double)view->weight : 0;
}
