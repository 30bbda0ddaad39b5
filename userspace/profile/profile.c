// SPDX-License-Identifier: GPL-2.0-only
#include "profile/profile.h"

#include "base/architecture.h"
#include "base/clock.h"
#include "base/text.h"

void profile_init(struct profile *profile)
{
	*profile = (struct profile){ 0 };
	profile_add_text(profile, "", 0);
	profile_add_stack(profile, &(struct stack){ .context = CONTEXT_KERNEL });
	profile_add_fields(profile, NULL, 0);
}

void profile_deinit(struct profile *profile)
{
	struct interner *interners[] = {
		&profile->strings,     &profile->stacks,      &profile->field_lists,
		&profile->origin_keys, &profile->module_keys, &profile->process_keys,
		&profile->thread_keys, &profile->kind_keys,   &profile->frame_keys,
	};

	for (size_t i = 0; i < ARRAY_SIZE(interners); i++)
		interner_deinit(interners[i]);
	vec_free(&profile->origins);
	vec_free(&profile->intervals);
	vec_free(&profile->modules);
	vec_free(&profile->frames);
	vec_free(&profile->locations);
	vec_free(&profile->processes);
	vec_free(&profile->threads);
	vec_free(&profile->kinds);
	vec_free(&profile->events);
	vec_free(&profile->event_counts);
	vec_free(&profile->keyed_frames);
	vec_free(&profile->warnings);
	map_deinit(&profile->unknown_tallies);
	vec_free(&profile->named_frames);
	vec_free(&profile->changed_processes);
}

string_id profile_add_text(struct profile *profile, const char *text, size_t length)
{
	char clean[PROFILE_MAX_STRING + 1];
	string_id id;

	length = strnlen(text, MIN(length, PROFILE_MAX_STRING));
	if (interner_find(&profile->strings, text, length, &id))
		return id;
	memcpy(clean, text, length);
	clean[length] = '\0';
	text_sanitize(clean);
	return interner_add(&profile->strings, clean, length);
}

string_id profile_add_string(struct profile *profile, const char *text)
{
	return *text ? profile_add_text(profile, text, PROFILE_MAX_STRING) : 0;
}

/* Adds an entry to a table unless `keys` shows that it is there, and gives its index. */
#define ADD_ONCE(table, keys, entry)                                        \
	__extension__({                                                     \
		uint32_t id_ = interner_add(keys, &(entry), sizeof(entry)); \
		if (id_ == (table)->count)                                  \
			vec_push(table, entry);                             \
		id_;                                                        \
	})

uint32_t profile_add_origin(struct profile *profile, struct origin origin)
{
	return ADD_ONCE(&profile->origins, &profile->origin_keys, origin);
}

uint32_t profile_add_module(struct profile *profile, struct module module)
{
	return ADD_ONCE(&profile->modules, &profile->module_keys, module);
}

uint32_t profile_add_thread(struct profile *profile, struct thread thread)
{
	return ADD_ONCE(&profile->threads, &profile->thread_keys, thread);
}

uint16_t profile_add_kind(struct profile *profile, struct kind kind)
{
	return (uint16_t)ADD_ONCE(&profile->kinds, &profile->kind_keys, kind);
}

uint32_t profile_add_stack(struct profile *profile, const struct stack *stack)
{
	return interner_add(&profile->stacks, stack,
			    sizeof(*stack) + stack->depth * sizeof(stack->frames[0]));
}

uint32_t profile_add_fields(struct profile *profile, const struct field *fields, size_t count)
{
	return interner_add(&profile->field_lists, fields, count * sizeof(*fields));
}

uint32_t profile_add_process(struct profile *profile, struct process process)
{
	uint32_t id = interner_add(&profile->process_keys, &process, offsetof(struct process, end));

	if (id == profile->processes.count)
		vec_push(&profile->processes, process);

	struct process *known = &profile->processes.items[id];

	known->end = process.end ? process.end : known->end;
	known->ppid = process.ppid ? process.ppid : known->ppid;
	known->name = process.name ? process.name : known->name;
	known->command = process.command ? process.command : known->command;
	vec_push(&profile->changed_processes, id);
	return id;
}

bool profile_add_warning(struct profile *profile, const char *text)
{
	string_id id = profile_add_string(profile, text);

	if (profile->warnings.count == PROFILE_MAX_WARNINGS)
		return false;
	vec_for_each(known, &profile->warnings)
		if (*known == id)
			return false;
	vec_push(&profile->warnings, id);
	return true;
}

uint32_t profile_add_frame(struct profile *profile, uint32_t module, uint64_t address)
{
	vec_push(&profile->frames, (struct frame){ .address = address, .module = module });
	return (uint32_t)profile->frames.count - 1;
}

void profile_name_frame(struct profile *profile, uint32_t frame, uint32_t symbol_offset,
			const struct location *locations, size_t count)
{
	struct frame *named = &profile->frames.items[frame];

	/* Past the limit the innermost go, so that the last location is still the real function. */
	if (count > PROFILE_MAX_LOCATIONS) {
		locations += count - PROFILE_MAX_LOCATIONS;
		count = PROFILE_MAX_LOCATIONS;
	}
	named->symbol_offset = symbol_offset;
	named->first_location = (uint32_t)profile->locations.count;
	named->location_count = (uint32_t)count;
	vec_append(&profile->locations, locations, count);
	vec_push(&profile->named_frames, frame);
}

struct stack *stack_create(void)
{
	return alloc_zeroed(1, sizeof(struct stack) + PROFILE_MAX_DEPTH * sizeof(uint32_t));
}

bool profile_is_of_first_release(const struct profile *profile)
{
	vec_for_each(origin, &profile->origins)
		if (!origin->architecture)
			return true;
	return false;
}

bool profile_is_folded(const struct profile *profile)
{
	return profile->origins.count &&
	       !strcmp(profile_string(profile, profile->origins.items[0].source), SOURCE_FOLDED);
}

uint64_t profile_period(const struct profile *profile)
{
	uint64_t frequency = 0;

	vec_for_each(origin, &profile->origins)
		if (origin->frequency > frequency && origin->frequency <= NS_PER_S)
			frequency = origin->frequency;
	return frequency ? NS_PER_S / frequency : NS_PER_MS;
}

uint64_t profile_start(const struct profile *profile)
{
	uint64_t start = profile->intervals.count ? UINT64_MAX : 0;

	vec_for_each(interval, &profile->intervals)
		start = MIN(interval->start, start);
	return start;
}

uint64_t profile_end(const struct profile *profile)
{
	uint64_t end = 0;

	vec_for_each(interval, &profile->intervals)
		end = MAX(interval->end, end);
	return end;
}

uint64_t profile_duration(const struct profile *profile)
{
	uint64_t duration = 0;

	vec_for_each(interval, &profile->intervals)
		duration += interval->end - interval->start;
	return duration;
}

bool profile_require_architecture(const struct profile *profile, const char *action,
				  struct error *error)
{
	vec_for_each(origin, &profile->origins) {
		const char *name = profile_string(profile, origin->architecture);

		name = *name ? name : "x86_64";
		if (!strcmp(name, ARCHITECTURE))
			continue;
		error_set(error,
			  "cannot %s: it was recorded on %s, and this ringprof reads " ARCHITECTURE
			  " code",
			  action, name);
		return error_advise(error, "Use a ringprof for %s.", name);
	}
	return true;
}

const char *tags_find(const char *tags, const char *key, size_t length)
{
	for (; tags; tags = strchr(tags, ',')) {
		tags += *tags == ',';
		if (!strncmp(tags, key, length) && tags[length] == '=')
			return tags + length + 1;
	}
	return NULL;
}
