// SPDX-License-Identifier: GPL-2.0-only
#include "profile/grouping.h"

#include <float.h>

#include "base/suggestion.h"
#include "base/text.h"
#include "profile/fields.h"

#define BIT(type) (UINT32_C(1) << COLUMN_##type)
#define TAG_PREFIX "tag:"

/* Each column's name, the key that asks for it if any does, and the columns that come with it. */
static const struct {
	const char *name, *key;
	uint32_t companions;
} known_columns[COLUMN_TYPE_COUNT] = {
	[COLUMN_HOST] = { "host", "host", 0 },
	[COLUMN_KERNEL] = { "kernel", "kernel", 0 },
	[COLUMN_TAGS] = { "tags", "tag", 0 },
	[COLUMN_EVENT] = { "event", "event", 0 },
	[COLUMN_CPU] = { "cpu", "cpu", 0 },
	[COLUMN_CONTEXT] = { "context", "context", 0 },
	[COLUMN_CGROUP] = { "cgroup", "cgroup", 0 },
	[COLUMN_PID] = { "pid", "pid", BIT(PROCESS) },
	[COLUMN_PROCESS] = { "process", "process", BIT(PID) },
	[COLUMN_TID] = { "tid", "tid", BIT(PID) | BIT(THREAD) },
	[COLUMN_THREAD] = { "thread", "thread", BIT(PID) | BIT(TID) },
	[COLUMN_COMM] = { "comm", "comm", 0 },
	[COLUMN_STATE] = { "state", "state", 0 },
	[COLUMN_WAKER_TID] = { "waker_tid", NULL, 0 },
	[COLUMN_WAKER] = { "waker", "waker", BIT(WAKER_TID) },
	[COLUMN_INNER_LABEL] = { "label", "label", 0 },
	[COLUMN_NAME] = { "name", "name", 0 },
	[COLUMN_COMMAND] = { "command", "command", 0 },
	[COLUMN_STACK] = { "stack", "stack", 0 },
	[COLUMN_MODULE] = { "module", "module", 0 },
	[COLUMN_FILE] = { "file", "file", 0 },
	[COLUMN_LINE] = { "line", "line", BIT(FILE) | BIT(FUNCTION) },
	[COLUMN_FUNCTION] = { "function", "function", BIT(MODULE) },
	[COLUMN_LABEL] = { "label", NULL, 0 },
};

/* Gives COLUMN_TYPE_COUNT for a key that is neither a tag nor a field. */
static struct column find_custom_column(const struct profile *profile, const char *key)
{
	if (text_starts_with(key, TAG_PREFIX))
		return (struct column){ COLUMN_TAG, key + strlen(TAG_PREFIX) };
	vec_for_each(origin, &profile->origins)
		if (tags_find(profile_string(profile, origin->tags), key, strlen(key)))
			return (struct column){ COLUMN_TAG, key };
	for (uint32_t i = 0; i < profile->field_lists.entries.count; i++)
		if (event_field(profile, &(struct event){ .fields = i }, key))
			return (struct column){ COLUMN_FIELD, key };
	return (struct column){ COLUMN_TYPE_COUNT, key };
}

static uint32_t find_known_key(const char *key)
{
	for (enum column_type type = 0; type < COLUMN_TYPE_COUNT; type++)
		if (known_columns[type].key && !strcmp(known_columns[type].key, key))
			return UINT32_C(1) << type | known_columns[type].companions;
	return 0;
}

bool grouping_knows_key(const char *key)
{
	return find_known_key(key);
}

bool grouping_needs_tasks(const struct word_list *keys)
{
	const uint32_t others = BIT(EVENT) | BIT(CONTEXT) | BIT(COMM) | BIT(STATE) |
				BIT(INNER_LABEL) | BIT(NAME) | BIT(MODULE) | BIT(FILE) | BIT(LINE) |
				BIT(FUNCTION) | BIT(STACK);

	vec_for_each(key, keys)
		if (!(find_known_key(*key) & others))
			return true;
	return false;
}

static bool explain_unknown_key(const struct profile *profile, const char *key, struct error *error)
{
	struct suggestion suggestion = { .typed = key };

	for (struct event event = { 0 }; event.fields < profile->field_lists.entries.count;
	     event.fields++)
		event_for_each_field(field, profile, &event)
			suggestion_offer(&suggestion, profile_string(profile, field->name));
	for (enum column_type type = 0; type < COLUMN_TYPE_COUNT; type++)
		if (known_columns[type].key)
			suggestion_offer(&suggestion, known_columns[type].key);
	error_set(error, "cannot group by '%s': there is no such key", key);
	return suggestion_advise(&suggestion,
				 "The keys are " GROUPING_KEYS
				 ", and the name of a tag or an event's field.",
				 error);
}

static bool choose_columns(struct grouping *grouping, const struct word_list *keys,
			   bool need_entries, struct error *error)
{
	struct column custom[MAX_COLUMNS - COLUMN_TYPE_COUNT];
	size_t custom_count = 0;

	vec_for_each(key, keys) {
		grouping->types |= find_known_key(*key);
		if (find_known_key(*key))
			continue;
		if (custom_count == ARRAY_SIZE(custom))
			return error_set(error, "cannot group by over %zu tags and fields",
					 custom_count);
		custom[custom_count] = find_custom_column(grouping->view->profile, *key);
		if (custom[custom_count].type == COLUMN_TYPE_COUNT)
			return explain_unknown_key(grouping->view->profile, *key, error);
		grouping->types |= UINT32_C(1) << custom[custom_count++].type;
	}
	if (!grouping->types || (need_entries && grouping->types < BIT(MODULE)))
		grouping->types |= find_known_key("function");
	/* On their own, labels nest as functions do, and so have a self and a total. */
	if (grouping_has(grouping, COLUMN_INNER_LABEL) && grouping->types < BIT(MODULE))
		grouping->types ^= BIT(INNER_LABEL) | BIT(LABEL);
	for (enum column_type type = 0; type < COLUMN_TYPE_COUNT; type++) {
		if (type == COLUMN_MODULE)
			grouping->event_columns = grouping->column_count;
		if (known_columns[type].name && grouping_has(grouping, type))
			grouping->columns[grouping->column_count++] =
				(struct column){ type, known_columns[type].name };
		for (size_t i = 0; i < custom_count; i++)
			if (custom[i].type == type)
				grouping->columns[grouping->column_count++] = custom[i];
	}
	return true;
}

static uint32_t add_text(struct grouping *grouping, const char *text)
{
	return interner_add(&grouping->values, text, strlen(text));
}

static uint32_t add_string(struct grouping *grouping, string_id id)
{
	return add_text(grouping, profile_string(grouping->view->profile, id));
}

static uint32_t add_number(struct grouping *grouping, uint32_t number)
{
	return add_text(grouping, text_format("%u", number).text);
}

/* With as few digits as tell it from every other double. */
static char *real_text(double real)
{
	int digits = DBL_DIG;

	while (digits < DBL_DECIMAL_DIG &&
	       strtod(text_format("%.*g", digits, real).text, NULL) != real)
		digits++;
	return alloc_printf("%.*g", digits, real);
}

/* A thread is only its name here, since its tid has a column of its own. */
static uint32_t add_field(struct grouping *grouping, const struct field *field)
{
	const struct profile *profile = grouping->view->profile;
	double real;

	if (!field)
		return 0;
	if (field->type == FIELD_THREAD)
		return add_string(grouping, profile->threads.items[field->value].name);

	char *text = field->type == FIELD_REAL && field_number(field, &real) ?
			     real_text(real) :
			     field_text(profile, field);
	uint32_t id = add_text(grouping, text);

	free(text);
	return id;
}

/* All that an event's group can depend on. What no column needs is left zero. */
struct event_key {
	uint32_t thread, fields, kind, cpu, context, stack;
	string_id latest_name;
};

static const char *innermost_label(const struct view *view, uint32_t stack)
{
	const char *name = NAME_NO_LABEL;
	struct path path = { 0 };

	view_expand(view, stack, &path);
	vec_for_each(id, &path)
		if (view_entry(view, *id)->code_type == CODE_LABEL)
			name = view_function(view, *id)->name;
	vec_free(&path);
	return name;
}

static uint32_t add_stack(struct grouping *grouping, const struct event *event)
{
	const struct view *view = grouping->view;
	struct path path = { 0 };
	struct bytes text = { 0 };

	view_expand(view, event->stack, &path);
	vec_for_each(id, &path)
		text_append(&text, STACK_SEPARATOR, view_function(view, *id)->name);

	uint32_t value = add_text(grouping, text_finish(&text));

	vec_free(&text);
	vec_free(&path);
	return value;
}

static uint32_t event_value(struct grouping *grouping, const struct column *column,
			    const struct event_key *key)
{
	static const char *const contexts[CONTEXT_UNKNOWN + 1] = { "user", "kernel", "softirq",
								   "unknown" };
	const struct profile *profile = grouping->view->profile;
	const struct event *event = &(struct event){ .stack = key->stack,
						     .fields = key->fields,
						     .kind = (uint16_t)key->kind };
	const struct thread *thread = &profile->threads.items[key->thread];
	const struct process *process = &profile->processes.items[thread->process];
	const struct origin *origin = &profile->origins.items[process->origin];
	const string_id strings[COLUMN_TYPE_COUNT] = {
		[COLUMN_HOST] = origin->host,
		[COLUMN_KERNEL] = origin->kernel,
		[COLUMN_TAGS] = origin->tags,
		[COLUMN_EVENT] = profile->kinds.items[event->kind].name,
		[COLUMN_CGROUP] = thread->cgroup,
		[COLUMN_PROCESS] = process->name,
		[COLUMN_THREAD] = key->latest_name,
		[COLUMN_COMM] = thread->name,
		[COLUMN_COMMAND] = process->command ? process->command : process->name,
	};
	const struct field *waker;
	const char *tag;

	switch (column->type) {
	case COLUMN_TAG:
		tag = tags_find(profile_string(profile, origin->tags), column->name,
				strlen(column->name));
		return tag ? interner_add(&grouping->values, tag, strcspn(tag, ",")) : 0;
	case COLUMN_NAME:
		return add_text(grouping, view_title(grouping->view, event));
	case COLUMN_STACK:
		return add_stack(grouping, event);
	case COLUMN_INNER_LABEL:
		return add_text(grouping, innermost_label(grouping->view, key->stack));
	case COLUMN_WAKER_TID:
		waker = event_field(profile, event, "waker");
		if (!waker || waker->type != FIELD_THREAD)
			return 0;
		return add_number(grouping, profile->threads.items[waker->value].tid);
	case COLUMN_STATE:
		if (event_measure(profile, event) == MEASURE_SAMPLED)
			return add_text(grouping, "running");
		return add_field(grouping, event_field(profile, event, column->name));
	case COLUMN_WAKER:
	case COLUMN_FIELD:
		return add_field(grouping, event_field(profile, event, column->name));
	case COLUMN_CPU:
		return add_number(grouping, key->cpu);
	case COLUMN_CONTEXT:
		return add_text(grouping, contexts[known_or(key->context, CONTEXT_UNKNOWN)]);
	case COLUMN_PID:
		return add_number(grouping, process->pid);
	case COLUMN_TID:
		return add_number(grouping, thread->tid);
	default:
		return add_string(grouping, strings[column->type]);
	}
}

static uint32_t group_of_event(struct grouping *grouping, const struct event_key *event)
{
	struct group group = { .of_event = true };

	for (size_t i = 0; i < grouping->event_columns; i++)
		group.values[i] = event_value(grouping, &grouping->columns[i], event);
	if (grouping_has(grouping, COLUMN_PID))
		group.identity = grouping->view->profile->threads.items[event->thread].process;
	return interner_add(&grouping->groups, &group, sizeof(group));
}

/* A thread that was renamed is still one thread. The caller frees the result. */
static string_id *find_latest_names(const struct profile *profile)
{
	string_id *names = alloc_zeroed(profile->threads.count, sizeof(*names));
	struct map latest = { 0 };

	for (size_t i = profile->threads.count; i--;) {
		const struct thread *thread = &profile->threads.items[i];
		uint64_t key = thread_identity(profile, (uint32_t)i);

		if (!map_get(&latest, key))
			map_put(&latest, key, thread->name);
		names[i] = (string_id)map_get(&latest, key);
	}
	map_deinit(&latest);
	return names;
}

static void find_shares(struct grouping *grouping)
{
	const struct profile *profile = grouping->view->profile;
	bool by_stack = grouping->column_count > grouping->event_columns;
	string_id *names = find_latest_names(profile);
	struct interner seen = { 0 };
	struct path groups = { 0 };
	struct map shares = { 0 };

	vec_for_each(item, &grouping->view->events) {
		const struct event *event = *item;
		struct event_key key = { .thread = event->thread,
					 .kind = event->kind,
					 .latest_name = names[event->thread] };

		if (grouping->types & (BIT(FIELD) | BIT(STATE) | BIT(WAKER) | BIT(NAME)))
			key.fields = event->fields;
		if (grouping->types & (BIT(INNER_LABEL) | BIT(NAME) | BIT(STACK)))
			key.stack = event->stack;
		if (grouping_has(grouping, COLUMN_CPU))
			key.cpu = event->cpu;
		if (grouping_has(grouping, COLUMN_CONTEXT))
			key.context = profile_stack(profile, event->stack)->context;

		uint32_t id = interner_add(&seen, &key, sizeof(key));

		if (id >= groups.count)
			vec_push(&groups, group_of_event(grouping, &key));

		struct share share = { groups.items[id], by_stack ? event->stack : 0, 0, 0 };
		size_t index = map_number(&shares, (uint64_t)share.group << 32 | share.stack);

		if (index == grouping->shares.count)
			vec_push(&grouping->shares, share);
		grouping->event_shares[item - grouping->view->events.items] = (uint32_t)index;
		grouping->shares.items[index].weight += event->weight;
		grouping->shares.items[index].events += event_count(profile, event);
	}
	map_deinit(&shares);
	vec_free(&groups);
	interner_deinit(&seen);
	free(names);
}

static void share_by_stack(struct grouping *grouping)
{
	const struct view *view = grouping->view;
	uint32_t *indexes = alloc_zeroed(profile_stack_count(view->profile), sizeof(*indexes));

	vec_for_each(used, &view->stacks) {
		indexes[used->stack] = (uint32_t)grouping->shares.count;
		vec_push(&grouping->shares,
			 (struct share){ 0, used->stack, used->weight, used->events });
	}
	for (size_t i = 0; i < view->events.count; i++)
		grouping->event_shares[i] = indexes[view->events.items[i]->stack];
	free(indexes);
}

static uint32_t group_of_entry(struct grouping *grouping, uint32_t id)
{
	const struct function *function = view_function(grouping->view, id);
	const struct entry *entry = view_entry(grouping->view, id);
	struct group group = { 0 };

	for (size_t i = grouping->event_columns; i < grouping->column_count; i++) {
		enum column_type type = grouping->columns[i].type;

		if (type == COLUMN_FUNCTION)
			group.values[i] = add_text(grouping, function->name);
		else if (type == COLUMN_LABEL)
			group.values[i] =
				add_text(grouping, entry->code_type == CODE_LABEL ? function->name :
										    NAME_NO_LABEL);
		else if (type == COLUMN_MODULE)
			group.values[i] = add_text(grouping, function->module);
		else if (type == COLUMN_FILE)
			group.values[i] = add_string(grouping, entry->file);
		else if (entry->line)
			group.values[i] = add_number(grouping, entry->line);
	}
	return interner_add(&grouping->groups, &group, sizeof(group));
}

bool grouping_init(struct grouping *grouping, const struct view *view, const struct word_list *keys,
		   bool need_entries, struct error *error)
{
	*grouping = (struct grouping){ .view = view };
	if (!choose_columns(grouping, keys, need_entries, error))
		return false;
	add_text(grouping, "");
	grouping->event_shares = alloc_zeroed(view->events.count, sizeof(uint32_t));
	(grouping->event_columns ? find_shares : share_by_stack)(grouping);
	if (grouping->column_count == grouping->event_columns)
		return true;
	grouping->entry_groups = alloc_zeroed(view->entries.count, sizeof(uint32_t));
	for (uint32_t i = 0; i < view->entries.count; i++)
		grouping->entry_groups[i] = group_of_entry(grouping, i);
	grouping->unlabelled = grouping->entry_groups[view->unknown];
	return true;
}

void grouping_init_by(struct grouping *grouping, const struct view *view, char *key,
		      bool need_entries)
{
	struct error never;

	grouping_init(grouping, view, &(struct word_list){ &key, 1, 1 }, need_entries, &never);
}

void grouping_deinit(struct grouping *grouping)
{
	vec_free(&grouping->shares);
	interner_deinit(&grouping->groups);
	interner_deinit(&grouping->values);
	free(grouping->event_shares);
	free(grouping->entry_groups);
	*grouping = (struct grouping){ 0 };
}

void grouping_expand(const struct grouping *grouping, const struct share *share, struct path *path)
{
	/* A run of calls within one module or file is one step; a function's recursion is not. */
	bool keep_repeats = grouping_has(grouping, COLUMN_FUNCTION) || grouping->view->calls;
	bool only_labels = grouping_has(grouping, COLUMN_LABEL);
	size_t kept = 0;

	path->count = 0;
	if (grouping->entry_groups)
		view_expand(grouping->view, share->stack, path);
	vec_for_each(entry, path) {
		uint32_t group = grouping->entry_groups[*entry];

		if (only_labels && group == grouping->unlabelled)
			continue;
		if (keep_repeats || !kept || path->items[kept - 1] != group)
			path->items[kept++] = group;
	}
	if (only_labels && !kept)
		path->items[kept++] = grouping->unlabelled;
	path->count = kept;
	if (grouping->event_columns)
		vec_insert(path, 0, share->group);
}

const char *grouping_value(const struct grouping *grouping, uint32_t group, size_t column)
{
	return grouping->values.entries.items[grouping_group(grouping, group)->values[column]].data;
}

const char *grouping_value_of(const struct grouping *grouping, uint32_t group,
			      enum column_type type)
{
	for (size_t i = 0; i < grouping->column_count; i++)
		if (grouping->columns[i].type == type)
			return grouping_value(grouping, group, i);
	return "";
}

int grouping_compare(const struct grouping *grouping, uint32_t left, uint32_t right)
{
	for (size_t i = grouping->column_count; i-- && left != right;) {
		int order = strverscmp(grouping_value(grouping, left, i),
				       grouping_value(grouping, right, i));

		if (order)
			return order;
	}
	return COMPARE(left, right);
}
