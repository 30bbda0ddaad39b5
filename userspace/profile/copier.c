// SPDX-License-Identifier: GPL-2.0-only
#include "profile/copier.h"

/* All that tells a frame from another. Only the locations that it has count. */
struct frame_key {
	uint64_t address;
	uint32_t module, symbol_offset;
	struct location locations[PROFILE_MAX_LOCATIONS];
};

static size_t describe_frame(const struct profile *profile, uint32_t id, struct frame_key *key)
{
	const struct frame *frame = &profile->frames.items[id];

	key->address = frame->address;
	key->module = frame->module;
	key->symbol_offset = frame->symbol_offset;
	for (size_t i = 0; i < frame->location_count; i++)
		key->locations[i] = profile->locations.items[frame->first_location + i];
	return offsetof(struct frame_key, locations) +
	       frame->location_count * sizeof(struct location);
}

/* Returns the first frame with that key, which is `id` if there was none. */
static uint32_t index_frame(struct profile *profile, const struct frame_key *key, size_t size,
			    uint32_t id)
{
	uint32_t number = interner_add(&profile->frame_keys, key, size);

	if (number == profile->keyed_frames.count)
		vec_push(&profile->keyed_frames, id);
	return profile->keyed_frames.items[number];
}

void copier_init(struct copier *copier, const struct profile *from, struct profile *to,
		 bool shares_frames)
{
	struct frame_key key;

	*copier = (struct copier){
		from,
		to,
		.strings = alloc_zeroed(from->strings.entries.count, sizeof(uint32_t)),
		.frames = alloc_zeroed(from->frames.count, sizeof(uint32_t)),
		.stacks = alloc_zeroed(profile_stack_count(from), sizeof(uint32_t)),
		.threads = alloc_zeroed(from->threads.count, sizeof(uint32_t)),
		.field_lists = alloc_zeroed(from->field_lists.entries.count, sizeof(uint32_t)),
		.shares_frames = shares_frames,
		.stack = stack_create(),
	};
	if (!shares_frames || to->keyed_frames.count)
		return;
	for (uint32_t id = 0; id < to->frames.count; id++)
		index_frame(to, &key, describe_frame(to, id, &key), id);
}

void copier_deinit(struct copier *copier)
{
	free(copier->strings);
	free(copier->frames);
	free(copier->stacks);
	free(copier->threads);
	free(copier->field_lists);
	free(copier->stack);
}

string_id copy_string(struct copier *copier, string_id id)
{
	if (!copier->strings[id])
		copier->strings[id] =
			1 + profile_add_string(copier->to, profile_string(copier->from, id));
	return copier->strings[id] - 1;
}

static uint32_t copy_frame(struct copier *copier, uint32_t id)
{
	struct profile *to = copier->to;
	struct frame_key key;
	size_t size = describe_frame(copier->from, id, &key);
	size_t count = copier->from->frames.items[id].location_count;
	struct module module = copier->from->modules.items[key.module];

	module.path = copy_string(copier, module.path);
	module.build_id = copy_string(copier, module.build_id);
	key.module = profile_add_module(to, module);
	for (size_t i = 0; i < count; i++) {
		key.locations[i].function = copy_string(copier, key.locations[i].function);
		key.locations[i].file = copy_string(copier, key.locations[i].file);
	}
	id = (uint32_t)to->frames.count;
	if (copier->shares_frames)
		id = index_frame(to, &key, size, id);
	if (id == to->frames.count)
		profile_name_frame(to, profile_add_frame(to, key.module, key.address),
				   key.symbol_offset, key.locations, count);
	return id;
}

uint32_t copy_stack(struct copier *copier, uint32_t id)
{
	const struct stack *stack = profile_stack(copier->from, id);

	if (copier->stacks[id])
		return copier->stacks[id] - 1;
	*copier->stack = *stack;
	for (size_t i = 0; i < stack->depth; i++) {
		uint32_t *copy = &copier->frames[stack->frames[i]];

		if (!*copy)
			*copy = 1 + copy_frame(copier, stack->frames[i]);
		copier->stack->frames[i] = *copy - 1;
	}
	copier->stacks[id] = 1 + profile_add_stack(copier->to, copier->stack);
	return copier->stacks[id] - 1;
}

uint32_t copy_origin(struct copier *copier, uint32_t id)
{
	struct origin origin = copier->from->origins.items[id];
	string_id *strings[] = { &origin.host,	      &origin.kernel,  &origin.source,
				 &origin.recorder,    &origin.command, &origin.tags,
				 &origin.architecture };

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		*strings[i] = copy_string(copier, *strings[i]);
	return profile_add_origin(copier->to, origin);
}

uint32_t copy_process(struct copier *copier, uint32_t id)
{
	struct process process = copier->from->processes.items[id];

	process.origin = copy_origin(copier, process.origin);
	process.name = copy_string(copier, process.name);
	process.command = copy_string(copier, process.command);
	return profile_add_process(copier->to, process);
}

uint32_t copy_thread(struct copier *copier, uint32_t id)
{
	struct thread thread = copier->from->threads.items[id];

	if (!copier->threads[id]) {
		thread.process = copy_process(copier, thread.process);
		thread.name = copy_string(copier, thread.name);
		thread.cgroup = copy_string(copier, thread.cgroup);
		copier->threads[id] = 1 + profile_add_thread(copier->to, thread);
	}
	return copier->threads[id] - 1;
}

uint32_t copy_fields(struct copier *copier, uint32_t id)
{
	const struct interned *list = &copier->from->field_lists.entries.items[id];
	struct field fields[PROFILE_MAX_FIELDS];
	size_t count = list->size / sizeof(*fields);

	if (copier->field_lists[id])
		return copier->field_lists[id] - 1;
	memcpy(fields, list->data, list->size);
	for (struct field *field = fields; field < fields + count; field++) {
		field->name = copy_string(copier, field->name);
		if (field->type == FIELD_STRING)
			field->value = copy_string(copier, (string_id)field->value);
		else if (field->type == FIELD_THREAD)
			field->value = copy_thread(copier, (uint32_t)field->value);
		else if (field->type == FIELD_STACK)
			field->value = copy_stack(copier, (uint32_t)field->value);
	}
	copier->field_lists[id] = 1 + profile_add_fields(copier->to, fields, count);
	return copier->field_lists[id] - 1;
}

uint16_t copy_kind(struct copier *copier, uint32_t id)
{
	struct kind kind = copier->from->kinds.items[id];

	kind.name = copy_string(copier, kind.name);
	return profile_add_kind(copier->to, kind);
}
