// SPDX-License-Identifier: GPL-2.0-only
#include "events/syscalls.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>

#include "events/syscall_table.h"
#include "profile/fields.h"
#include "source/validate.h"

enum { HIGHEST_ERROR = 4095, MAX_HALVES = 1024 };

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
	/* Of the entry, for as long as its segment is open. */
	bool has_caller;
	uint32_t thread, stack;
};

static bool is_exec(const char *name)
{
	return !strcmp(name, "execve") || !strcmp(name, "execveat");
}

void syscalls_init(struct syscalls *syscalls, struct segment *segment)
{
	*syscalls = (struct syscalls){ .segment = segment };
}

static void forget_calls(struct syscalls *syscalls)
{
	map_for_each(slot, &syscalls->calls)
		free(slot->pointer);
	map_deinit(&syscalls->calls);
}

void syscalls_deinit(struct syscalls *syscalls)
{
	forget_calls(syscalls);
	vec_for_each(half, &syscalls->halves)
		free(half->call);
	vec_free(&syscalls->halves);
}

/* What the module is to do with a call. */
static uint8_t choose(const struct record_options *options, bool is_32bit, int32_t number)
{
	struct syscall_description call;
	uint8_t choice = 0;

	syscall_name(is_32bit, number, call.name, sizeof(call.name));
	vec_for_each(glob, &options->syscalls)
		if (!fnmatch(*glob, call.name, 0))
			choice = RINGPROF_CALL_WANTED;

	bool is_exit = !strcmp(call.name, "exit") || !strcmp(call.name, "exit_group");

	if (!choice || (is_exit && options->min_duration))
		return 0;
	if (is_exit || is_exec(call.name))
		choice |= RINGPROF_CALL_AT_ENTRY;
	syscall_describe(is_32bit, number, &call);
	for (unsigned int i = 0; i < call.argument_count; i++)
		if (argument_is_text(call.arguments[i].type))
			choice |= RINGPROF_CALL_TEXT(i);
	return choice;
}

static int configure(struct syscalls *syscalls)
{
	struct sample_source *source = syscalls->segment->source;

	return source->control(source, RINGPROF_IOC_SYSCALLS, &syscalls->enabled);
}

bool syscalls_start(struct syscalls *syscalls, struct error *error)
{
	const struct record_options *options = syscalls->segment->options;

	if (!options->syscalls.count)
		return true;
	syscalls->chosen.min_duration = options->min_duration;
	for (int is_32bit = 0; is_32bit < 2; is_32bit++)
		for (int32_t number = 0; number < RINGPROF_NR_SYSCALLS; number++)
			syscalls->chosen.calls[is_32bit][number] =
				choose(options, is_32bit, number);
	syscalls->enabled = syscalls->chosen;

	int result = configure(syscalls);

	if (!result)
		return true;
	error_set(error, "cannot record system calls: %s", strerror(-result));
	return error_advise(error, "'ringprof doctor' and 'dmesg' may say why.");
}

size_t syscalls_enable(struct syscalls *syscalls, const char *glob, bool on)
{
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
	return count && !configure(syscalls) ? count : 0;
}

void syscalls_begin_segment(struct syscalls *syscalls)
{
	struct profile *profile = &syscalls->segment->profile;

	if (!syscalls->segment->options->syscalls.count)
		return;
	forget_calls(syscalls);
	vec_for_each(half, &syscalls->halves)
		half->has_caller = false;
	syscalls->kind =
		profile_add_kind(profile, (struct kind){ profile_add_string(profile, KIND_SYSCALL),
							 MEASURE_DURATION });
	syscalls->name_field = profile_add_string(profile, "name");
	syscalls->result_field = profile_add_string(profile, "result");
	syscalls->error_field = profile_add_string(profile, "error");
}

static const struct known_call *find_call(struct syscalls *syscalls,
					  const struct ringprof_syscall *call)
{
	bool is_32bit = call->flags & RINGPROF_SYSCALL_32BIT;
	uint64_t key = (uint64_t)is_32bit << 32 | call->number;
	struct known_call *known = map_get_pointer(&syscalls->calls, key);

	if (known)
		return known;
	known = alloc_zeroed(1, sizeof(*known));
	map_put_pointer(&syscalls->calls, key, known);

	struct profile *profile = &syscalls->segment->profile;
	struct syscall_description *description = &known->description;

	syscall_describe(is_32bit, (int32_t)call->number, description);
	known->is_exec = is_exec(description->name);
	known->name = profile_add_string(profile, description->name);
	for (unsigned int i = 0; i < description->argument_count; i++)
		known->argument_names[i] =
			profile_add_string(profile, description->arguments[i].name);

	char *function = alloc_printf("sys_%s", description->name);
	struct location location = { .function = profile_add_string(profile, function) };

	known->frame = profile_add_frame(
		profile, segment_add_module(syscalls->segment, MODULE_KERNEL, "[syscall]", ""),
		key);
	profile_name_frame(profile, known->frame, 0, &location, 1);
	free(function);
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

/* Leaves the field alone where the text is to be kept back. */
static void take_text(struct segment *segment, const struct known_call *known,
		      const struct ringprof_syscall *call, unsigned int argument, const char *text,
		      struct field *field)
{
	int size = call->text_sizes[argument];
	bool is_whole = !text[size - 1];

	/* The end of a path that was cut may be a directory's name. */
	if (segment->options->is_private && (!is_whole || names_directory(known, call, argument)))
		return;

	char *marked = is_whole ? NULL : alloc_printf("%.*s..", size, text);

	field->type = FIELD_STRING;
	field->value = profile_add_string(&segment->profile,
					  marked ? marked : segment_public_path(segment, text));
	free(marked);
}

/* `result` is NULL for a call that does not return. */
static uint32_t add_fields(struct syscalls *syscalls, const struct known_call *known,
			   const struct ringprof_syscall *call, const __s64 *result)
{
	struct profile *profile = &syscalls->segment->profile;
	struct field fields[1 + SYSCALL_MAX_ARGUMENTS + 2] = {
		{ syscalls->name_field, FIELD_STRING, known->name },
	};
	const char *text = (const char *)(call + 1);
	size_t count = 1;

	for (unsigned int i = 0; i < known->description.argument_count; i++) {
		struct field *field = &fields[count++];

		*field = number_field(known->description.arguments[i].type, call->arguments[i],
				      call->flags & RINGPROF_SYSCALL_32BIT);
		field->name = known->argument_names[i];
		if (call->text_sizes[i])
			take_text(syscalls->segment, known, call, i, text, field);
		text += call->text_sizes[i];
	}
	if (result)
		fields[count++] =
			(struct field){ syscalls->result_field, FIELD_SIGNED, (uint64_t)*result };
	if (result && *result < 0 && *result >= -HIGHEST_ERROR) {
		const char *error = syscall_error_name((int)-*result);
		char unnamed[16];

		snprintf(unnamed, sizeof(unnamed), "E%d", (int)-*result);
		fields[count++] =
			(struct field){ syscalls->error_field, FIELD_STRING,
					profile_add_string(profile, error ? error : unnamed) };
	}
	return profile_add_fields(profile, fields, count);
}

static struct exec_half remove_half(struct syscalls *syscalls, struct exec_half *half)
{
	struct exec_half removed = *half;

	syscalls->halves.count--;
	memmove(half, half + 1,
		(size_t)(syscalls->halves.items + syscalls->halves.count - half) * sizeof(*half));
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
	struct segment *segment = syscalls->segment;
	const struct ringprof_syscall *call = sample_detail(sample);
	bool is_entry = call->flags & RINGPROF_SYSCALL_ENTRY;
	bool is_command = sample->record.pid == segment->source->command_pid;
	struct exec_half other, half = {
		.process_id = sample->record.id,
		.call = memcpy(alloc_resize(NULL, 1, sample->detail_size), call,
			       sample->detail_size),
		.duration = sample->period,
		/* The command's first exec is made by our own code, which is nothing to show. */
		.has_caller = is_entry && (!is_command || syscalls->command_has_run),
		.thread = event->thread,
		.stack = event->stack,
	};

	syscalls->command_has_run |= is_command && !is_entry;
	if (!pair_halves(syscalls, &half, &other))
		return false;

	const struct exec_half *entry = is_entry ? &half : &other, *end = is_entry ? &other : &half;

	if (entry->has_caller) {
		event->thread = entry->thread;
		event->stack = entry->stack;
	}
	event->weight = end->duration;
	/* The path's page is often not resident until the kernel has read it. */
	event->fields =
		add_fields(syscalls, known, has_whole_text(entry->call) ? entry->call : end->call,
			   &end->call->result);
	free(half.call);
	free(other.call);
	return event->weight >= segment->options->min_duration;
}

void syscalls_take(struct syscalls *syscalls, const struct ringprof_sample *sample,
		   struct stack *stack, struct event *event)
{
	struct profile *profile = &syscalls->segment->profile;
	const struct ringprof_syscall *call = sample_detail(sample);
	const struct known_call *known = find_call(syscalls, call);

	stack->frames[stack->depth++] = known->frame;
	stack->context = CONTEXT_KERNEL;
	event->stack = profile_add_stack(profile, stack);
	event->kind = syscalls->kind;
	event->time = call->start + syscalls->segment->epoch;
	if (!known->is_exec)
		event->fields =
			add_fields(syscalls, known, call,
				   call->flags & RINGPROF_SYSCALL_ENTRY ? NULL : &call->result);
	else if (!describe_exec(syscalls, known, sample, event))
		return;
	vec_push(&profile->events, *event);
}
