// SPDX-License-Identifier: GPL-2.0-only
#include "profile/view.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/fields.h"
#include "profile/homonyms.h"
#include "profile/own_code.h"

/* A run of view->frame_entries, outermost first. Empty until a stack needs the frame. */
struct frame_entries {
	uint32_t first;
	uint8_t count;
	uint8_t matches;     /* of any of its functions */
	uint8_t label_depth; /* labels only: how many of its frame's functions are outside it */
	bool user, kernel;   /* neither, in a module of an unknown kind */
};

enum match { MATCH_FOCUS = 1, MATCH_EXCLUDE = 2, MATCH_EXCLUDE_SELF = 4, MATCH_MODULE = 8 };

struct builder {
	struct view *view;
	const struct filter *filter;
	struct bytes matches; /* by function */
	struct bytes owners;  /* by entry: an enum owner, or 0 until it is needed */
	struct bytes key;
	struct path path;
	struct window window;
	struct homonyms homonyms;
	uint64_t *own_times; /* of calls, by event; NULL where they keep their whole durations */
};

/* Whether the filter keeps one of the profile's stacks, and what the selected events add to it. */
struct stack_state {
	struct used_stack used;
	uint32_t own_depth; /* unless 0, where its path is cut */
	bool filtered, kept;
};

static uint32_t add_function(struct builder *builder, string_id module, const char *name,
			     enum code_type code, bool named)
{
	struct view *view = builder->view;
	const struct filter *filter = builder->filter;

	builder->key.count = 0;
	vec_append(&builder->key, &module, sizeof(module));
	vec_append(&builder->key, name, strlen(name));

	uint32_t id = interner_add(&view->function_keys, builder->key.items, builder->key.count);
	const char *key = view->function_keys.entries.items[id].data;

	if (id < view->functions.count)
		return id;
	vec_push(&view->functions,
		 (struct function){ key + sizeof(module), profile_string(view->profile, module), "",
				    code, named });
	vec_push(&builder->matches,
		 pattern_list_matches(&filter->focus, name) * MATCH_FOCUS |
			 pattern_list_matches(&filter->exclude, name) * MATCH_EXCLUDE |
			 pattern_list_matches(&filter->exclude_self, name) * MATCH_EXCLUDE_SELF |
			 filter_passes_module(filter, profile_string(view->profile, module)) *
				 MATCH_MODULE);
	return id;
}

static uint32_t add_entry(struct view *view, struct entry entry)
{
	uint32_t id = interner_add(&view->entry_keys, &entry, sizeof(entry));
	struct function *function = &view->functions.items[entry.function];

	if (id == view->entries.count)
		vec_push(&view->entries, entry);
	if (!*function->file)
		function->file = profile_string(view->profile, entry.file);
	return id;
}

static uint32_t add_placeholder(struct builder *builder, const char *name)
{
	uint32_t function = add_function(builder, 0, name, CODE_NONE, false);

	return add_entry(builder->view, (struct entry){ .function = function,
							.module = NO_MODULE,
							.code_type = CODE_NONE });
}

static uint32_t add_unnamed(struct builder *builder, string_id module, const struct entry *entry)
{
	const char *path = profile_string(builder->view->profile, module);
	char *name = alloc_printf("%s+0x%" PRIx64, *path ? text_base_name(path) : NAME_UNKNOWN,
				  entry->address - entry->symbol_offset);
	uint32_t function = add_function(builder, module, name, entry->code_type, false);

	free(name);
	return function;
}

static uint32_t add_named(struct builder *builder, const struct frame *frame, size_t location,
			  enum code_type code)
{
	const struct profile *profile = builder->view->profile;
	const char *name = profile_string(
		profile, profile->locations.items[frame->first_location + location].function);
	const char *file = homonyms_file(&builder->homonyms, profile, frame, location);
	char *longer = file ? alloc_printf("%s [%s]", name, file) : NULL;
	uint32_t function = add_function(builder, profile->modules.items[frame->module].path,
					 longer ? longer : name, code, true);

	free(longer);
	return function;
}

static void add_frame(struct builder *builder, uint32_t id)
{
	static const enum code_type codes[MODULE_UNKNOWN + 1] = {
		[MODULE_ELF] = CODE_USER,    [MODULE_UNREAD] = CODE_USER,
		[MODULE_JIT] = CODE_JIT,     [MODULE_KERNEL] = CODE_KERNEL,
		[MODULE_LABEL] = CODE_LABEL, [MODULE_UNKNOWN] = CODE_UNKNOWN,
	};
	struct view *view = builder->view;
	const struct profile *profile = view->profile;
	const struct frame *frame = &profile->frames.items[id];
	const struct module *module = &profile->modules.items[frame->module];
	struct frame_entries *run = &view->frames[id];
	struct entry entry = { .address = frame->address,
			       .module = frame->module,
			       .symbol_offset = frame->symbol_offset };

	entry.code_type = codes[known_or(module->kind, MODULE_UNKNOWN)];
	run->kernel = entry.code_type == CODE_KERNEL;
	run->user = !run->kernel && entry.code_type != CODE_UNKNOWN;
	run->first = (uint32_t)view->frame_entries.count;
	if (entry.code_type == CODE_LABEL) {
		bool is_placed = frame->symbol_offset && frame->symbol_offset < UINT8_MAX;

		run->label_depth = is_placed ? (uint8_t)frame->symbol_offset : UINT8_MAX;
		entry.symbol_offset = 0;
	}
	for (size_t left = frame->location_count ? frame->location_count : 1; left--;) {
		struct location location = { 0 };

		if (frame->location_count)
			location = profile->locations.items[frame->first_location + left];

		const char *name = profile_string(profile, location.function);

		entry.function = *name ? add_named(builder, frame, left, entry.code_type) :
					 add_unnamed(builder, module->path, &entry);
		entry.file = location.file;
		entry.line = location.line;
		run->matches |= builder->matches.items[entry.function];
		if (!entry.inlined || !view->no_inline) {
			vec_push(&view->frame_entries, add_entry(view, entry));
			run->count++;
		}
		entry.inlined = 1;
	}
}

static bool shows_side(const struct view *view, bool user, bool kernel)
{
	return (user || !view->user_only) && (kernel || !view->kernel_only);
}

/*
 * In a stack, a label follows the frame that it lies in. It is shown before those of the frame's
 * functions that were inlined into its scope, but never before an earlier label.
 */
void view_expand(const struct view *view, uint32_t id, struct path *path)
{
	const struct stack *stack = profile_stack(view->profile, id);
	size_t total = 0;   /* the last frame's entries */
	size_t inlined = 0; /* those of them that follow its last label */

	path->count = 0;
	if (stack_is_truncated(stack) && !view->kernel_only)
		vec_push(path, view->truncated);
	for (size_t i = 0; i < stack->depth; i++) {
		const struct frame_entries *run = &view->frames[stack->frames[i]];

		if (!shows_side(view, run->user, run->kernel))
			continue;
		if (run->label_depth) {
			size_t inside = total > run->label_depth ? total - run->label_depth : 0;

			inlined = MIN(inside, inlined);
			vec_insert(path, path->count - inlined,
				   view->frame_entries.items[run->first]);
			continue;
		}
		total = run->count;
		inlined = run->count - 1U;
		for (size_t k = 0; k < run->count; k++)
			vec_push(path, view->frame_entries.items[run->first + k]);
	}
	if (!path->count)
		vec_push(path, view->unknown);
	if (view->stack_states[id].own_depth)
		path->count = view->stack_states[id].own_depth;
}

/* Cuts the builder's path after the user's innermost function, and returns 0 if it has none. */
static uint32_t cut_libraries(struct builder *builder)
{
	const struct view *view = builder->view;
	struct path *path = &builder->path;
	bool under_runtime = false;

	vec_extend(&builder->owners, view->entries.count);
	vec_for_each(id, path)
		under_runtime |= view_entry(view, *id)->code_type == CODE_JIT;
	for (size_t depth = path->count; depth; depth--) {
		uint32_t id = path->items[depth - 1];
		uint8_t *owner = &builder->owners.items[id];

		if (!*owner)
			*owner = own_code_owner(view, id, &builder->filter->own_globs);
		if (*owner == OWNER_USER || (*owner == OWNER_RUNTIME && !under_runtime)) {
			path->count = depth;
			return (uint32_t)depth;
		}
	}
	return 0;
}

static uint8_t entry_matches(const struct builder *builder, uint32_t entry)
{
	return builder->matches.items[view_entry(builder->view, entry)->function];
}

static bool filter_stack(struct builder *builder, uint32_t id, uint32_t *leaf)
{
	struct view *view = builder->view;
	const struct stack *stack = profile_stack(view->profile, id);
	uint8_t matches = stack_is_truncated(stack) ? entry_matches(builder, view->truncated) : 0;

	for (size_t i = 0; i < stack->depth; i++) {
		if (!view->frames[stack->frames[i]].count)
			add_frame(builder, stack->frames[i]);
		matches |= view->frames[stack->frames[i]].matches;
	}
	view_expand(view, id, &builder->path);

	/* With --own-code, --module shows which of the user's functions spend time in a library. */
	bool in_module =
		entry_matches(builder, builder->path.items[builder->path.count - 1]) & MATCH_MODULE;

	if (builder->filter->own_code)
		view->stack_states[id].own_depth = cut_libraries(builder);
	*leaf = builder->path.items[builder->path.count - 1];
	if (*leaf == view->unknown) {
		if (!shows_side(view, stack->context == CONTEXT_USER,
				stack->context == CONTEXT_KERNEL ||
					stack->context == CONTEXT_SOFTIRQ))
			return false;
		matches |= entry_matches(builder, *leaf);
	}
	if (!in_module || (builder->filter->focus.count && !(matches & MATCH_FOCUS)))
		return false;
	return !(matches & MATCH_EXCLUDE) && !(entry_matches(builder, *leaf) & MATCH_EXCLUDE_SELF);
}

/* Returns NULL for an event outside the time range, and a copy if only part of it counts. */
static const struct event *cut_event(struct builder *builder, const struct event *event)
{
	struct view *view = builder->view;
	struct window window = builder->window;
	bool lasts = event_measure(view->profile, event) == MEASURE_DURATION;
	uint64_t weight = lasts ? window_overlap(window, event) : event->weight;

	if (event->time >= window.to || (event->time < window.from && !(lasts && weight)))
		return NULL;
	if (builder->own_times && event->kind == view->call_kind)
		weight = builder->own_times[event - view->profile->events.items];
	if (weight == event->weight)
		return event;

	struct event *part = arena_alloc(&view->arena, sizeof(*part));

	*part = *event;
	part->time = MAX(event->time, window.from);
	part->weight = weight;
	return part;
}

static struct stack_state *find_stack_state(struct builder *builder, uint32_t stack)
{
	struct stack_state *state = &builder->view->stack_states[stack];

	if (!state->filtered) {
		state->used.stack = stack;
		state->kept = filter_stack(builder, stack, &state->used.leaf);
		state->filtered = true;
	}
	return state;
}

/* Markers, spans and counters have no frames, and so are on neither side of the kernel. */
static bool needs_no_frames(const struct builder *builder, const struct event *event)
{
	const struct filter *filter = builder->filter;

	/* The list of stalls applies the patterns to the stacks during each. */
	if (filter->longest && event->kind == builder->view->stall_kind)
		return true;
	return !event_has_frames(builder->view->profile, event) &&
	       event_measure(builder->view->profile, event) != MEASURE_SAMPLED &&
	       (filter->user_only || filter->kernel_only) && !filter->focus.count &&
	       !filter->modules.count;
}

static void select_events(struct builder *builder)
{
	struct view *view = builder->view;
	const struct filter *filter = builder->filter;
	const struct profile *profile = view->profile;
	bool *threads = alloc_zeroed(profile->threads.count, sizeof(*threads));
	bool *cpus = alloc_zeroed(UINT16_MAX + 1, sizeof(*cpus));

	for (size_t i = 0; i < profile->threads.count; i++)
		threads[i] = filter_passes_thread(filter, profile, &profile->threads.items[i]);
	vec_for_each(cpu, &filter->cpus)
		cpus[(uint16_t)*cpu] = true;
	vec_reserve(&view->events, profile->events.count);
	vec_for_each(whole, &profile->events) {
		if (!view->kinds[whole->kind])
			continue;
		if (!builder->own_times || whole->kind != view->call_kind)
			view->unfiltered += whole->weight;
		if (!threads[whole->thread] || (filter->cpus.count && !cpus[whole->cpu]))
			continue;

		const struct event *event = cut_event(builder, whole);
		struct stack_state *state = event ? find_stack_state(builder, event->stack) : NULL;

		if (!event || !(state->kept || needs_no_frames(builder, event)))
			continue;
		state->used.weight += event->weight;
		state->used.events += event_count(profile, event);
		view->weight += event->weight;
		vec_push(&view->events, event);
	}
	for (uint32_t i = 0; i < profile_stack_count(profile); i++)
		if (view->stack_states[i].used.events)
			vec_push(&view->stacks, view->stack_states[i].used);
	free(threads);
	free(cpus);
}

/* Uses no filter but the time range, or a caller would gain the time of a dropped callee. */
static void weigh_calls(struct builder *builder)
{
	struct view *view = builder->view;
	const struct profile *profile = view->profile;

	builder->own_times =
		timeline_own_times(profile, view->call_kind, (struct window){ 0, UINT64_MAX });
	for (size_t i = 0; i < profile->events.count; i++)
		view->unfiltered += builder->own_times[i];
	if (builder->window.from || builder->window.to < UINT64_MAX) {
		free(builder->own_times);
		builder->own_times = timeline_own_times(profile, view->call_kind, builder->window);
	}
}

static void name_stacks_in_fields(struct builder *builder)
{
	const struct profile *profile = builder->view->profile;

	for (struct event event = { 0 }; event.fields < profile->field_lists.entries.count;
	     event.fields++)
		event_for_each_field(field, profile, &event)
			if (field->type == FIELD_STACK)
				find_stack_state(builder, (uint32_t)field->value);
}

static void describe_kinds(struct view *view, const struct filter *filter)
{
	const struct profile *profile = view->profile;
	struct bytes names = { 0 };

	for (size_t i = 0; i < profile->kinds.count; i++) {
		const struct kind *kind = &profile->kinds.items[i];
		const char *name = profile_string(profile, kind->name);
		enum measure measure = known_or(kind->measure, MEASURE_UNKNOWN);

		if (!view->kinds[i])
			continue;
		view->measure =
			!names.count || measure == view->measure ? measure : MEASURE_DURATION;
		text_append(&names, "+", name);
	}
	view->kind = names.count ? arena_copy(&view->arena, names.items, names.count) : KIND_CPU;
	view->defaulted = !filter->kinds.count;
	view->wall = filter->kinds.count == 1 && !strcmp(filter->kinds.items[0], KIND_WALL);
	if (view->wall) {
		view->kind = KIND_WALL;
		view->measure = MEASURE_DURATION;
	}
	view->unit = view->measure == MEASURE_SAMPLED  ? profile_period(profile) :
		     view->measure == MEASURE_DURATION ? NS_PER_US :
							 1;
	view->call_kind = kind_find(profile, KIND_CALL, MEASURE_DURATION);
	view->span_kind = kind_find(profile, KIND_SPAN, MEASURE_DURATION);
	view->stall_kind = kind_find(profile, KIND_STALL, MEASURE_DURATION);
	view->wait_kind = kind_find(profile, KIND_OFF_CPU, MEASURE_DURATION);
	view->calls = view->call_kind >= 0 && !strcmp(view->kind, KIND_CALL);
	vec_free(&names);
}

bool view_init(struct view *view, const struct profile *profile, const struct filter *filter,
	       struct error *error)
{
	uint64_t start = profile_start(profile), end = profile_end(profile);
	uint64_t from = moment_resolve(filter->from, start, end, 0);
	uint64_t to = moment_resolve(filter->to, start, end, UINT64_MAX);
	struct builder builder = { .view = view, .filter = filter, .window = { from, to } };

	*view = (struct view){
		.profile = profile,
		.filter = filter,
		.kinds = alloc_zeroed(profile->kinds.count, sizeof(*view->kinds)),
		.stack_states =
			alloc_zeroed(profile_stack_count(profile), sizeof(*view->stack_states)),
		.frames = alloc_zeroed(profile->frames.count, sizeof(*view->frames)),
		.start = MAX(from, start),
		.end = MAX(MIN(to, end), MAX(from, start)),
		.user_only = filter->user_only,
		.kernel_only = filter->kernel_only,
		.no_inline = filter->no_inline,
	};
	vec_for_each(interval, &profile->intervals) {
		uint64_t first = MAX(interval->start, from);
		uint64_t last = MIN(interval->end, to);

		view->duration += last > first ? last - first : 0;
	}
	if (!filter_choose_kinds(filter, profile, view->kinds, error)) {
		view_deinit(view);
		return false;
	}
	describe_kinds(view, filter);
	homonyms_init(&builder.homonyms, profile);
	view->truncated = add_placeholder(&builder, NAME_TRUNCATED);
	view->unknown = add_placeholder(&builder, NAME_UNKNOWN);
	if (view_has_kind(view, view->call_kind) && !filter->many_kinds && !filter->longest)
		weigh_calls(&builder);
	select_events(&builder);
	if (filter->longest)
		name_stacks_in_fields(&builder);
	free(builder.own_times);
	homonyms_deinit(&builder.homonyms);
	interner_deinit(&view->entry_keys);
	vec_free(&builder.matches);
	vec_free(&builder.owners);
	vec_free(&builder.key);
	vec_free(&builder.path);
	return true;
}

void view_deinit(struct view *view)
{
	vec_free(&view->events);
	vec_free(&view->stacks);
	vec_free(&view->entries);
	vec_free(&view->functions);
	vec_free(&view->frame_entries);
	free(view->kinds);
	free(view->stack_states);
	free(view->frames);
	interner_deinit(&view->function_keys);
	arena_deinit(&view->arena);
	*view = (struct view){ 0 };
}

const char *view_title(const struct view *view, const struct event *event)
{
	if (event->kind == view->call_kind && event_has_frames(view->profile, event))
		return view_function(view, view->stack_states[event->stack].used.leaf)->name;
	return event_title(view->profile, event);
}

string_id view_stackless_name(const struct view *view, const struct event *event)
{
	if (!event->fields || profile_stack(view->profile, event->stack)->depth)
		return 0;
	return event_string(view->profile, event, "name");
}

bool view_is_slice(const struct view *view, const struct event *event)
{
	const struct profile *profile = view->profile;

	if (event->kind != view->wait_kind)
		return event_measure(profile, event) == MEASURE_DURATION;
	return strcmp(event_text(profile, event, "state"), STATE_SHORT) != 0;
}

const char *entry_suffix(const struct entry *entry)
{
	if (entry->code_type == CODE_KERNEL)
		return "_[k]";
	if (entry->code_type == CODE_LABEL)
		return "_[l]";
	if (entry->code_type == CODE_UNKNOWN)
		return "_[?]";
	return entry->inlined ? "_[i]" : entry->code_type == CODE_JIT ? "_[j]" : "";
}

const char *measure_unit_name(enum measure measure)
{
	static const char *const names[MEASURE_UNKNOWN + 1] = { "samples", "microseconds",
								"events",  "bytes",
								"units",   "unknown units" };

	return names[measure];
}

struct short_text measure_text(enum measure measure, uint64_t weight)
{
	if (measure_is_time(measure))
		return text_duration(weight);
	return measure == MEASURE_BYTES ? text_size(weight) : text_count(weight);
}
