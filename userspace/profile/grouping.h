// SPDX-License-Identifier: GPL-2.0-only
/*
 * A view grouped by keys such as "function" or "thread". Each key brings one or more columns. Some
 * describe a stack's entries and the others describe events; a label holds the values of one sort.
 */
#pragma once

#include "profile/view.h"

enum { MAX_COLUMNS = 28 };

#define GROUPING_KEYS                                                                          \
	"function, line, file, module, thread, process, comm, command, cpu, cgroup, context, " \
	"event, host, kernel, tag, state, waker, name, label"

#define NAME_NO_LABEL "[no label]"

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
	COLUMN_INNER_LABEL, /* beside other keys of entries; else COLUMN_LABEL */
	COLUMN_FIELD,
	COLUMN_NAME,
	COLUMN_COMMAND,
	COLUMN_MODULE,
	COLUMN_FILE,
	COLUMN_LINE,
	COLUMN_FUNCTION,
	COLUMN_LABEL,
	COLUMN_TYPE_COUNT
};

struct column {
	enum column_type type;
	const char *name;
};

struct label {
	uint32_t values[MAX_COLUMNS];
	uint32_t identity; /* tells apart processes that had one pid */
	uint32_t of_event;
};

/* The events that share a label and a stack. */
struct share {
	uint32_t label, stack;
	uint64_t weight, events;
};

struct grouping {
	const struct view *view;
	struct column columns[MAX_COLUMNS];
	size_t column_count, event_columns; /* those that describe events come first */
	uint32_t types;			    /* a bit for each enum column_type */
	VEC(struct share) shares;

	/* Private. */
	struct interner labels, values;
	uint32_t *entry_labels;
	uint32_t unlabelled; /* with COLUMN_LABEL, the label of every other entry */
};

/*
 * Besides GROUPING_KEYS, a key may be the name of a tag or of an event's field, or "tag:NAME". With
 * `need_entries`, "function" is added unless some key describes entries. The keys must outlast the
 * grouping. After a failure there is nothing to release.
 */
bool grouping_init(struct grouping *grouping, const struct view *view, const struct word_list *keys,
		   bool need_entries, struct error *error);
void grouping_init_by_function(struct grouping *grouping, const struct view *view);
void grouping_deinit(struct grouping *grouping);

/* The share's own label if any column describes events; then its entries', outermost first. */
void grouping_expand(const struct grouping *grouping, const struct share *share, struct path *path);

static inline size_t grouping_label_count(const struct grouping *grouping)
{
	return grouping->labels.entries.count;
}

static inline const struct label *grouping_label(const struct grouping *grouping, uint32_t label)
{
	return grouping->labels.entries.items[label].data;
}

static inline bool grouping_has(const struct grouping *grouping, enum column_type type)
{
	return grouping->types >> type & 1;
}

/* Empty where unknown, and for a column of the other sort. */
const char *grouping_value(const struct grouping *grouping, uint32_t label, size_t column);
/* The same, for the first column of a type, if there is one. */
const char *grouping_value_of(const struct grouping *grouping, uint32_t label,
			      enum column_type type);
/* By their values, so that ties come out the same whatever order files were read in. */
int grouping_compare(const struct grouping *grouping, uint32_t left, uint32_t right);
