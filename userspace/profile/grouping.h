// SPDX-License-Identifier: GPL-2.0-only
/*
 * A view grouped by keys such as "function" or "thread". Each key brings one or more columns. Some
 * describe a stack's entries and the others describe events; a group is one set of values for the
 * columns of either sort.
 */
#pragma once

#include "profile/view.h"

enum { MAX_COLUMNS = 29 };

#define GROUPING_KEYS                                                                          \
	"function, line, file, module, thread, process, comm, command, cpu, cgroup, context, " \
	"event, host, kernel, tag, state, waker, name, label, stack"

#define NAME_NO_LABEL "[no label]"
#define STACK_SEPARATOR "\n" /* which no name has */

/* In the order shown. Those from COLUMN_MODULE on describe entries. */
enum column_type {
	COLUMN_HOST,
	COLUMN_KERNEL,
	COLUMN_TAGS,
	COLUMN_TAG,
	COLUMN_EVENT,
	COLUMN_CPU,
	COLUMN_CONTEXT,
	COLUMN_CGROUP,
	COLUMN_PID,
	COLUMN_PROCESS,
	COLUMN_TID,
	COLUMN_THREAD,
	COLUMN_COMM,
	COLUMN_STATE,
	COLUMN_WAKER_TID,
	COLUMN_WAKER,
	COLUMN_INNER_LABEL, /* the key "label", if another key describes entries */
	COLUMN_FIELD,
	COLUMN_NAME,
	COLUMN_COMMAND,
	COLUMN_STACK, /* its names, outermost first, with STACK_SEPARATOR between them */
	COLUMN_MODULE,
	COLUMN_FILE,
	COLUMN_LINE,
	COLUMN_FUNCTION,
	COLUMN_LABEL, /* the key "label" otherwise */
	COLUMN_TYPE_COUNT
};

struct column {
	enum column_type type;
	const char *name;
};

struct group {
	uint32_t values[MAX_COLUMNS];
	uint32_t identity; /* tells apart processes that had one pid */
	uint32_t of_event; /* whether its values describe events rather than entries */
};

/* The events that share a group and a stack. */
struct share {
	uint32_t group, stack;
	uint64_t weight, events;
};

struct grouping {
	const struct view *view;
	struct column columns[MAX_COLUMNS];
	size_t column_count, event_columns; /* those that describe events come first */
	uint32_t types;			    /* a bit for each enum column_type */
	VEC(struct share) shares;
	uint32_t *event_shares; /* for each of the view's events, the index of its share */

	/* Private. */
	struct interner groups, values;
	uint32_t *entry_groups;
	uint32_t unlabelled; /* with COLUMN_LABEL, the group of the entries that are not labels */
};

/*
 * Besides GROUPING_KEYS, a key may be the name of a tag or of an event's field, or "tag:NAME". With
 * `need_entries`, "function" is added unless some key describes entries. The keys must outlast the
 * grouping. After a failure there is nothing to release.
 */
bool grouping_init(struct grouping *grouping, const struct view *view, const struct word_list *keys,
		   bool need_entries, struct error *error);
/* The same for one of GROUPING_KEYS, which cannot fail. */
void grouping_init_by(struct grouping *grouping, const struct view *view, char *key,
		      bool need_entries);
void grouping_deinit(struct grouping *grouping);

/*
 * Replaces `path` with groups: the share's own if any column describes events, and then those of
 * its stack's entries, outermost first.
 */
void grouping_expand(const struct grouping *grouping, const struct share *share, struct path *path);

static inline size_t grouping_group_count(const struct grouping *grouping)
{
	return grouping->groups.entries.count;
}

static inline const struct group *grouping_group(const struct grouping *grouping, uint32_t group)
{
	return grouping->groups.entries.items[group].data;
}

/* Such a number means nothing in another recording. */
static inline bool column_is_id(enum column_type type)
{
	return type == COLUMN_PID || type == COLUMN_TID || type == COLUMN_WAKER_TID;
}

static inline bool grouping_has(const struct grouping *grouping, enum column_type type)
{
	return grouping->types >> type & 1;
}

/* Empty where unknown, and for a column of the other sort. */
const char *grouping_value(const struct grouping *grouping, uint32_t group, size_t column);

/* Of a row, which joins a group of events and one of entries. */
static inline const char *grouping_row_value(const struct grouping *grouping, uint32_t event_group,
					     uint32_t group, size_t column)
{
	return grouping_value(grouping, column < grouping->event_columns ? event_group : group,
			      column);
}

/* The same, for the first column of a type, if there is one. */
const char *grouping_value_of(const struct grouping *grouping, uint32_t group,
			      enum column_type type);
/* Compares groups by their values, so that the order in which files were read does not matter. */
int grouping_compare(const struct grouping *grouping, uint32_t left, uint32_t right);

/* Whether any of those keys tells apart two threads of one name, or two CPUs. */
bool grouping_needs_tasks(const struct word_list *keys);
/* Whether it is one of GROUPING_KEYS. */
bool grouping_knows_key(const char *key);
