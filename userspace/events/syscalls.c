// SPDX-License-Identifier: GPL-2.0-only
/* System calls: the module's SYSCALL records, as events of KIND_SYSCALL. */
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "base/text.h"
#include "events/handler.h"
#include "events/syscall_table.h"
#include "track/redact.h"

enum { HIGHEST_ERROR = 4095, MAX_HALVES = 1024 };

/* What the segment's cache has for a call's width and number. */
struct known_call {
	struct syscall_description description;
	string_id name, argument_names[SYSCALL_MAX_ARGUMENTS];
	uint32_t frame;
	bool is_exec;
};

/*
 * An exec has two records, since its stack and its path are gone when it returns. Whichever is
 * unwound first waits here for the other.
 */
struct exec_half {
	uint32_t process_id;
	struct ringprof_syscall *call; /* with its texts */
	uint64_t duration;
	/* The caller, for an entry. These hold in the segment with this number, if it is not 0. */
	uint64_t segment_number;
	uint32_t thread, stack;
};

struct syscalls {
	struct handler base;
	struct ringprof_syscalls chosen;  /* by the settings */
	struct ringprof_syscalls enabled; /* those of them that `ctl disable` has left on */
	VEC(struct exec_half) halves;
	bool command_has_run;
};

static bool is_exec(const char *name)
{
	return !strcmp(name, "execve") || !strcmp(name, "execveat");
}

static bool is_wanted(const struct event_settings *settings)
{
	return settings->syscalls.count;
}

static void deinit(void *state)
{
	struct syscalls *syscalls = state;

	vec_for_each(half, &syscalls->halves)
		free(half->call);
	vec_free(&syscalls->halves);
}

/* What the module is to do with a call. */
static uint8_t choose(const struct event_settings *settings, bool is_32bit, int32_t number)
{
	struct syscall_description call;
	uint8_t choice = 0;

	syscall_name(is_32bit, number, call.name, sizeof(call.name));
	vec_for_each(glob, &settings->syscalls)
		if (!fnmatch(*glob, call.name, 0))
			choice = RINGPROF_CALL_WANTED;

	bool is_exit = !strcmp(call.name, "exit") || !strcmp(call.name, "exit_group");

	if (!choice || (is_exit && settings->min_duration))
		return 0;
	if (is_exit || is_exec(call.name))
		choice |= RINGPROF_CALL_AT_ENTRY;
	syscall_describe(is_32bit, number, &call);
	for (unsigned int i = 0; i < call.argument_count; i++)
		if (argument_is_text(call.arguments[i].type))
			choice |= RINGPROF_CALL_TEXT(i);
	return choice;
}

static bool start(void *state, struct error *error)
{
	struct syscalls *syscalls = state;
	const struct event_settings *settings = syscalls->base.settings;

	segment_declare_kind(syscalls->base.segment, KIND_SYSCALL, MEASURE_DURATION);
	syscalls->chosen.min_duration = settings->min_duration;
	for (int is_32bit = 0; is_32bit < 2; is_32bit++)
		for (int32_t number = 0; number < RINGPROF_NR_SYSCALLS; number++)
			syscalls->chosen.calls[is_32bit][number] =
				choose(settings, is_32bit, number);
	syscalls->enabled = syscalls->chosen;

	int result = handler_control(state, RINGPROF_IOC_SYSCALLS, &syscalls->enabled);

	if (!result)
		return true;
	error_set(error, "cannot record system calls: %s", strerror(-result));
	return error_advise(error, "'ringprof doctor' and 'dmesg' may say why.");
}

static size_t enable(void *state, const char *glob, bool on)
{
	struct syscalls *syscalls = state;
	struct interner matched = { 0 };
	char name[SYSCALL_NAME_SIZE];

	for (int is_32bit = 0; is_32bit < 2; is_32bit++) {
		for (int32_t number = 0; number < RINGPROF_NR_SYSCALLS; number++) {
			uint8_t choice = syscalls->chosen.calls[is_32bit][number];
			bool is_named = syscall_name(is_32bit, number, name, sizeof(name));

			if (!choice || (strcmp(glob, KIND_SYSCALL) != 0 && fnmatch(glob, name, 0)))
				continue;
			syscalls->enabled.calls[is_32bit][number] = on ? choice : 0;
			/* All the numbers without a name count as one. */
			interner_add(&matched, name, is_named ? strlen(name) : 0);
		}
	}

	size_t count = matched.entries.count;

	interner_deinit(&matched);
	if (!count || handler_control(state, RINGPROF_IOC_SYSCALLS, &syscalls->enabled))
		return 0;
	return count;
}

static bool is_valid(const struct ringprof_sample *sample)
{
	const struct ringprof_syscall *call = sample_detail(sample);
	size_t needed = sizeof(*call);

	for (size_t i = 0; sample->detail_size >= sizeof(*call) && i < SYSCALL_MAX_ARGUMENTS; i++)
		needed += call->text_sizes[i];
	return !sample->nr_kernel && sample->detail_size >= needed;
}

/* The entry of the command's own exec has its path. */
static bool keeps_before_exec(const struct ringprof_sample *sample)
{
	const struct ringprof_syscall *call = sample_detail(sample);

	return call->flags & RINGPROF_SYSCALL_ENTRY;
}

static const struct known_call *find_call(struct syscalls *syscalls,
					  const struct ringprof_syscall *call)
{
	struct segment *segment = syscalls->base.segment;
	bool is_32bit = call->flags & RINGPROF_SYSCALL_32BIT;
	uint64_t key = (uint64_t)is_32bit << 32 | call->number;
	struct known_call *known = map_get_pointer(segment_cache(segment, syscalls), key);

	if (known)
		return known;
	known = arena_alloc(&segment->arena, sizeof(*known));
	map_put_pointer(segment_cache(segment, syscalls), key, known);

	struct profile *profile = &segment->profile;
	struct syscall_description *description = &known->description;
	char function[sizeof("sys_") + SYSCALL_NAME_SIZE];

	syscall_describe(is_32bit, (int32_t)call->number, description);
	known->is_exec = is_exec(description->name);
	known->name = profile_add_string(profile, description->name);
	for (unsigned int i = 0; i < description->argument_count; i++)
		known->argument_names[i] =
			profile_add_string(profile, description->arguments[i].name);
	snprintf(function, sizeof(function), "sys_%s", description->name);
	known->frame = segment_add_pseudo_frame(segment, MODULE_KERNEL, "[syscall]", key,
						profile_add_string(profile, function));
	return known;
}

static struct field number_field(enum argument_type type, uint64_t value, bool is_32bit)
{
	if (type == ARGUMENT_INT || (type == ARGUMENT_LONG && is_32bit))
		return (struct field){ 0, FIELD_SIGNED, (uint64_t)(int64_t)(int32_t)value };
	if (type == ARGUMENT_LONG)
		return (struct field){ 0, FIELD_SIGNED, value };
	if (type == ARGUMENT_SIZE)
		return (struct field){ 0, FIELD_UNSIGNED, value };
	return (struct field){ 0, FIELD_HEX, type == ARGUMENT_BITS ? (uint32_t)value : value };
}

static bool names_directory(const struct known_call *known, const struct ringprof_syscall *call,
			    unsigned int argument)
{
	const char *name = known->description.name;
	uint64_t flags = call->arguments[(argument + 1) % SYSCALL_MAX_ARGUMENTS];

	return known->description.arguments[argument].type == ARGUMENT_DIRECTORY ||
	       (flags & O_DIRECTORY && (!strcmp(name, "open") || !strcmp(name, "openat"))) ||
	       (flags & AT_REMOVEDIR && !strcmp(name, "unlinkat"));
}

/* Where the text may not be recorded, the field keeps the argument's address. */
static void take_text(struct segment *segment, const struct known_call *known,
		      const struct ringprof_syscall *call, unsigned int argument, const char *text,
		      struct field *field)
{
	int size = call->text_sizes[argument];
	char *cut = text[size - 1] ? alloc_printf("%.*s..", size, text) : NULL;
	/* The end of a path that was cut may be a directory's name. */
	bool is_directory = cut || names_directory(known, call, argument);
	const char *kept =
		redact(segment, is_directory ? TEXT_PERSONAL : TEXT_PATH, cut ? cut : text);

	if (kept) {
		field->type = FIELD_STRING;
		field->value = profile_add_string(&segment->profile, kept);
	}
	free(cut);
}

/* `result` is NULL for a call that does not return. */
static uint32_t add_fields(struct segment *segment, const struct known_call *known,
			   const struct ringprof_syscall *call, const __s64 *result)
{
	struct field fields[1 + SYSCALL_MAX_ARGUMENTS + 2] = {
		segment_field(segment, "name", FIELD_STRING, known->name),
	};
	const char *text = (const char *)(call + 1);
	size_t count = 1;

	for (unsigned int i = 0; i < known->description.argument_count; i++) {
		struct field *field = &fields[count++];

		*field = number_field(known->description.arguments[i].type, call->arguments[i],
				      call->flags & RINGPROF_SYSCALL_32BIT);
		field->name = known->argument_names[i];
		if (call->text_sizes[i])
			take_text(segment, known, call, i, text, field);
		text += call->text_sizes[i];
	}
	if (result)
		fields[count++] = segment_field(segment, "result", FIELD_SIGNED, (uint64_t)*result);
	if (result && *result < 0 && *result >= -HIGHEST_ERROR) {
		const char *error = syscall_error_name((int)-*result);
		struct short_text unnamed = text_format("E%d", (int)-*result);

		fields[count++] =
			segment_text_field(segment, "error", error ? error : unnamed.text);
	}
	return profile_add_fields(&segment->profile, fields, count);
}

static struct exec_half remove_half(struct syscalls *syscalls, struct exec_half *half)
{
	struct exec_half removed = *half;

	vec_remove(&syscalls->halves, (size_t)(half - syscalls->halves.items));
	return removed;
}

/* False if the other half has not come yet. One that never does is pushed out in the end. */
static bool pair_halves(struct syscalls *syscalls, const struct exec_half *half,
			struct exec_half *other)
{
	vec_for_each(waiting, &syscalls->halves) {
		if (waiting->process_id == half->process_id &&
		    waiting->call->start == half->call->start) {
			*other = remove_half(syscalls, waiting);
			return true;
		}
	}
	if (syscalls->halves.count == MAX_HALVES)
		free(remove_half(syscalls, syscalls->halves.items).call);
	vec_push(&syscalls->halves, *half);
	return false;
}

static bool has_whole_text(const struct ringprof_syscall *call)
{
	size_t size = 0;

	for (size_t i = 0; i < SYSCALL_MAX_ARGUMENTS; i++)
		size += call->text_sizes[i];
	return size && !((const char *)(call + 1))[size - 1];
}

/* Returns whether the event is now whole, and is to be kept. */
static bool describe_exec(struct syscalls *syscalls, const struct known_call *known,
			  const struct ringprof_sample *sample, struct event *event)
{
	struct segment *segment = syscalls->base.segment;
	const struct ringprof_syscall *call = sample_detail(sample);
	bool is_entry = call->flags & RINGPROF_SYSCALL_ENTRY;
	bool is_command = sample->record.pid == segment->source->command_pid;
	struct exec_half other, half = {
		.process_id = sample->record.id,
		.call = memcpy(alloc_resize(NULL, 1, sample->detail_size), call,
			       sample->detail_size),
		.duration = sample->period,
		/* The command's first exec is made by our own code, which is nothing to show. */
		.segment_number = is_entry && (!is_command || syscalls->command_has_run) ?
					  segment->number :
					  0,
		.thread = event->thread,
		.stack = event->stack,
	};

	syscalls->command_has_run |= is_command && !is_entry;
	if (!pair_halves(syscalls, &half, &other))
		return false;

	const struct exec_half *entry = is_entry ? &half : &other, *end = is_entry ? &other : &half;

	if (entry->segment_number == segment->number) {
		event->thread = entry->thread;
		event->stack = entry->stack;
	}
	event->weight = end->duration;
	/* The path's page is often not resident until the kernel has read it. */
	event->fields =
		add_fields(segment, known, has_whole_text(entry->call) ? entry->call : end->call,
			   &end->call->result);
	free(half.call);
	free(other.call);
	return event->weight >= syscalls->base.settings->min_duration;
}

static bool take(void *state, const struct ringprof_sample *sample, struct stack *stack,
		 struct event *event)
{
	struct syscalls *syscalls = state;
	struct segment *segment = syscalls->base.segment;
	const struct ringprof_syscall *call = sample_detail(sample);
	const struct known_call *known = find_call(syscalls, call);

	stack->frames[stack->depth++] = known->frame;
	stack->context = CONTEXT_KERNEL;
	event->stack = profile_add_stack(&segment->profile, stack);
	event->kind = segment_kind(segment, KIND_SYSCALL, MEASURE_DURATION);
	event->time = call->start + segment->epoch;
	if (known->is_exec)
		return describe_exec(syscalls, known, sample, event);
	event->fields = add_fields(segment, known, call,
				   call->flags & RINGPROF_SYSCALL_ENTRY ? NULL : &call->result);
	return true;
}

const struct handler_type syscalls_handler = {
	.size = sizeof(struct syscalls),
	.is_wanted = is_wanted,
	.start = start,
	.deinit = deinit,
	.enable = enable,
	.option = "--syscalls",
	.has_bursts = true,
	.record_types = 1 << RINGPROF_RECORD_SYSCALL,
	.is_valid = is_valid,
	.keeps_before_exec = keeps_before_exec,
	.take = take,
};
