// SPDX-License-Identifier: GPL-2.0-only
#include "profile/decoder.h"

void decoder_init(struct decoder *decoder, struct profile *profile)
{
	*decoder = (struct decoder){ .profile = profile, .stack = stack_create() };
}

void decoder_deinit(struct decoder *decoder)
{
	for (size_t i = 0; i < RECORD_TYPE_COUNT; i++)
		vec_free(&decoder->ids[i]);
	free(decoder->history);
	free(decoder->stack);
}

void decoder_begin_segment(struct decoder *decoder, uint32_t version)
{
	free(decoder->history);
	decoder->history = alloc_zeroed(1, sizeof(*decoder->history));
	decoder->version = version;
	for (size_t i = 0; i < RECORD_TYPE_COUNT; i++)
		decoder->ids[i].count = 0;
	decoder->architecture = 0;
	decoder->problem = NULL;
	decoder->ended = false;
}

/* After a failure every number reads as 0, so an entry checks once, before it is added. */
static uint32_t fail(struct decoder *decoder, const char *problem)
{
	if (!decoder->problem)
		decoder->problem = problem;
	decoder->next = decoder->end;
	return 0;
}

static void check_limit(struct decoder *decoder, bool exceeded, const char *limit)
{
	if (exceeded && !decoder->problem) {
		decoder->over_limit = true;
		fail(decoder, limit);
	}
}

static void charge_bytes(struct decoder *decoder, size_t bytes)
{
	decoder->table_bytes += bytes;
	check_limit(decoder, decoder->table_bytes > LIMIT_TABLE_BYTES,
		    "over 2 GiB of names, stacks and fields");
}

static inline uint64_t take(struct decoder *decoder)
{
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 64 && decoder->next < decoder->end; shift += 7) {
		uint8_t byte = *decoder->next++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
	return fail(decoder, "a number is cut short");
}

static uint32_t up_to(struct decoder *decoder, uint64_t number, uint64_t max)
{
	return number <= max ? (uint32_t)number : fail(decoder, "a number is out of range");
}

static uint32_t take_up_to(struct decoder *decoder, uint64_t max)
{
	return up_to(decoder, take(decoder), max);
}

/* Returns the second number. The first is left as it was if it is not stored. */
static uint64_t take_pair(struct decoder *decoder, uint64_t *first)
{
	uint64_t number = take(decoder);

	if (decoder->version > 2 && number % 2 == 0)
		return number / 2;
	*first = decoder->version > 2 ? number / 2 : number;
	return take(decoder);
}

static void note_unknown(struct decoder *decoder, const char *what, uint64_t value)
{
	if (!decoder->unknown) {
		decoder->unknown = what;
		decoder->unknown_value = value;
	}
}

/* A value of an enum, whose first value that this reader has no name for is `unknown`. */
static uint32_t take_code(struct decoder *decoder, const char *what, uint32_t unknown)
{
	uint32_t code = take_up_to(decoder, UINT32_MAX);

	if (code >= unknown)
		note_unknown(decoder, what, code);
	return code;
}

static inline uint32_t resolve(struct decoder *decoder, enum record_type table, uint64_t index)
{
	if (index >= decoder->ids[table].count)
		return fail(decoder, "an entry refers to one that is not there");
	return decoder->ids[table].items[index];
}

static inline uint32_t take_id(struct decoder *decoder, enum record_type table)
{
	return resolve(decoder, table, take(decoder));
}

static void take_string(struct decoder *decoder)
{
	const char *text = (const char *)decoder->next;
	size_t room = (size_t)(decoder->end - decoder->next), length = strnlen(text, room);

	check_limit(decoder, length > PROFILE_MAX_STRING, "a name of over 64 KiB");
	charge_bytes(decoder, length);
	if (length == room)
		fail(decoder, "a name is cut short");
	if (decoder->problem)
		return;
	decoder->next += length + 1;
	vec_push(&decoder->ids[RECORD_STRINGS], profile_add_text(decoder->profile, text, length));
}

static void take_architecture(struct decoder *decoder)
{
	decoder->architecture = take_id(decoder, RECORD_STRINGS);
}

static void take_origin(struct decoder *decoder)
{
	struct origin origin = { .architecture = decoder->architecture };

	origin.host = take_id(decoder, RECORD_STRINGS);
	origin.kernel = take_id(decoder, RECORD_STRINGS);
	origin.source = take_id(decoder, RECORD_STRINGS);
	origin.recorder = take_id(decoder, RECORD_STRINGS);
	origin.command = take_id(decoder, RECORD_STRINGS);
	origin.tags = take_id(decoder, RECORD_STRINGS);
	origin.cpus = take_up_to(decoder, PROFILE_MAX_CPUS);
	origin.frequency = take_up_to(decoder, UINT32_MAX);
	if (!decoder->problem)
		vec_push(&decoder->ids[RECORD_ORIGINS],
			 profile_add_origin(decoder->profile, origin));
}

static void take_interval(struct decoder *decoder)
{
	struct profile *profile = decoder->profile;
	uint32_t index = take_up_to(decoder, decoder->ids[RECORD_INTERVALS].count);
	struct interval interval;

	interval.origin = take_id(decoder, RECORD_ORIGINS);
	interval.start = take(decoder);
	interval.end = interval.start + take(decoder);
	if (interval.end < interval.start || interval.end > INT64_MAX)
		fail(decoder, "a time is out of range");
	if (decoder->problem)
		return;
	if (index == decoder->ids[RECORD_INTERVALS].count) {
		vec_push(&decoder->ids[RECORD_INTERVALS], (uint32_t)profile->intervals.count);
		vec_push(&profile->intervals, interval);
	}
	profile->intervals.items[resolve(decoder, RECORD_INTERVALS, index)] = interval;
}

static void take_module(struct decoder *decoder)
{
	struct module module = { 0 };

	module.kind = take_code(decoder, "module kind", MODULE_UNKNOWN);
	module.path = take_id(decoder, RECORD_STRINGS);
	module.build_id = take_id(decoder, RECORD_STRINGS);
	module.anchor = take(decoder);
	if (!decoder->problem)
		vec_push(&decoder->ids[RECORD_MODULES],
			 profile_add_module(decoder->profile, module));
}

static void take_frame(struct decoder *decoder)
{
	struct profile *profile = decoder->profile;
	struct history *history = decoder->history;
	uint64_t address = zigzag_decode(take_pair(decoder, &history->module));
	uint32_t module = resolve(decoder, RECORD_MODULES, history->module);

	if (decoder->problem)
		return;
	if (decoder->version > 1)
		address = *history_address(history, history->module) += address;
	else
		address += profile->modules.items[module].anchor;
	vec_push(&decoder->ids[RECORD_FRAMES], profile_add_frame(profile, module, address));
}

/* Gives an index in the segment. */
static uint64_t take_name_string(struct decoder *decoder)
{
	return decoder->version > 1 ?
		       reference_decode(&decoder->history->highest_string, take(decoder)) :
		       take(decoder);
}

static void take_name(struct decoder *decoder)
{
	struct location locations[PROFILE_MAX_LOCATIONS];
	struct history *history = decoder->history;
	uint64_t step = zigzag_encode(1);
	uint32_t flags = NAME_HAS_LINES;

	if (decoder->version > 1)
		flags = up_to(decoder, take_pair(decoder, &step),
			      ((PROFILE_MAX_LOCATIONS + 1) << NAME_FLAG_BITS) - 1);
	else
		step = take(decoder);
	history->last_named_frame += zigzag_decode(step);

	uint32_t frame = resolve(decoder, RECORD_FRAMES, history->last_named_frame);

	if (decoder->problem)
		return;

	uint64_t address = decoder->profile->frames.items[frame].address;
	struct neighbour *neighbour = history_neighbour(history, address);

	if (!(flags & NAME_LIKE_NEIGHBOUR))
		*neighbour =
			(struct neighbour){ (uint32_t)address - take_up_to(decoder, UINT32_MAX),
					    0 };

	uint32_t count = decoder->version > 1 ? flags >> NAME_FLAG_BITS :
						take_up_to(decoder, PROFILE_MAX_LOCATIONS);

	for (uint32_t i = 0; i < count; i++) {
		uint64_t function = i + 1 == count && flags & NAME_LIKE_NEIGHBOUR ?
					    neighbour->function :
					    take_name_string(decoder);

		locations[i] =
			(struct location){ .function = resolve(decoder, RECORD_STRINGS, function) };
		if (i + 1 == count)
			neighbour->function = (uint32_t)function;
		if (flags & NAME_HAS_LINES) {
			locations[i].file =
				resolve(decoder, RECORD_STRINGS, take_name_string(decoder));
			locations[i].line = take_up_to(decoder, UINT32_MAX);
		}
	}
	charge_bytes(decoder, count * sizeof(*locations));
	if (!decoder->problem)
		profile_name_frame(decoder->profile, frame, (uint32_t)address - neighbour->start,
				   locations, count);
}

/* The caller and the result are indexes in the segment. */
static uint64_t take_callee(struct decoder *decoder, uint32_t caller)
{
	struct callees *callees = history_callees(decoder->history, caller);
	uint64_t code = take(decoder), codes = decoder->version > 2 ? CALLEE_CODES : 1, frame;

	if (decoder->version < 2)
		return code;
	if (code >= codes)
		frame = reference_decode(&decoder->history->highest_frame, code - codes);
	else if (code == CALLEE_BEFORE_CALLER)
		frame = caller - 1;
	else
		frame = code == CALLEE_LATEST ? callees->latest : callees->earlier;
	callees_add(callees, (uint32_t)frame);
	return frame;
}

/* The frames of one segment are numbered without gaps in the profile too. */
static void take_callees(struct decoder *decoder, struct stack *stack, uint32_t from)
{
	uint64_t frame =
		from ? stack->frames[from - 1] - resolve(decoder, RECORD_FRAMES, 0) : NO_CALLER;

	for (uint32_t i = from; i < stack->depth; i++) {
		frame = take_callee(decoder, (uint32_t)frame);
		stack->frames[i] = resolve(decoder, RECORD_FRAMES, frame);
	}
}

static void take_stack(struct decoder *decoder)
{
	struct stack *stack = decoder->stack;
	uint64_t *stored_flags = &decoder->history->stack_flags;
	uint32_t shared = up_to(decoder, take_pair(decoder, stored_flags), PROFILE_MAX_DEPTH);
	uint32_t flags = up_to(decoder, *stored_flags, ((UINT8_MAX + 1) << STACK_END_BITS) - 1);

	if (shared) {
		uint64_t index = decoder->ids[RECORD_STACKS].count - take(decoder);
		const struct stack *base =
			profile_stack(decoder->profile, resolve(decoder, RECORD_STACKS, index));

		if (shared > base->depth)
			shared = fail(decoder, "a stack shares frames that are not there");
		memcpy(stack->frames, base->frames, shared * sizeof(stack->frames[0]));
	}
	uint64_t own = take(decoder);

	check_limit(decoder, own > PROFILE_MAX_DEPTH - shared, "a stack of over 8,192 frames");
	stack->depth = (uint16_t)(decoder->problem ? 0 : shared + own);
	stack->end = flags % (1 << STACK_END_BITS);
	stack->context = (uint8_t)(flags >> STACK_END_BITS);
	take_callees(decoder, stack, shared);
	if (stack->end >= STACK_END_UNKNOWN)
		note_unknown(decoder, "stack end", stack->end);
	if (stack->context >= CONTEXT_UNKNOWN)
		note_unknown(decoder, "context", stack->context);
	charge_bytes(decoder, stack->depth * sizeof(stack->frames[0]));
	if (!decoder->problem)
		vec_push(&decoder->ids[RECORD_STACKS], profile_add_stack(decoder->profile, stack));
}

static void take_process(struct decoder *decoder)
{
	uint32_t index = take_up_to(decoder, decoder->ids[RECORD_PROCESSES].count);
	struct process process = { 0 };

	process.origin = take_id(decoder, RECORD_ORIGINS);
	process.pid = take_up_to(decoder, UINT32_MAX);
	process.start = take(decoder);
	process.exec_time = take(decoder);
	process.end = take(decoder);
	process.ppid = take_up_to(decoder, UINT32_MAX);
	process.name = take_id(decoder, RECORD_STRINGS);
	process.command = take_id(decoder, RECORD_STRINGS);
	if (decoder->problem)
		return;
	uint32_t id = profile_add_process(decoder->profile, process);

	if (index == decoder->ids[RECORD_PROCESSES].count)
		vec_push(&decoder->ids[RECORD_PROCESSES], id);
}

static void take_thread(struct decoder *decoder)
{
	struct thread thread;

	thread.process = take_id(decoder, RECORD_PROCESSES);
	thread.tid = take_up_to(decoder, UINT32_MAX);
	thread.name = take_id(decoder, RECORD_STRINGS);
	thread.cgroup = take_id(decoder, RECORD_STRINGS);
	if (!decoder->problem)
		vec_push(&decoder->ids[RECORD_THREADS],
			 profile_add_thread(decoder->profile, thread));
}

static void take_kind(struct decoder *decoder)
{
	struct kind kind;

	kind.name = take_id(decoder, RECORD_STRINGS);
	kind.measure = take_code(decoder, "measure", MEASURE_UNKNOWN);
	check_limit(decoder, decoder->profile->kinds.count == PROFILE_MAX_KINDS,
		    "over 65,535 kinds of event");
	if (!decoder->problem)
		vec_push(&decoder->ids[RECORD_KINDS], profile_add_kind(decoder->profile, kind));
}

static void take_fields(struct decoder *decoder)
{
	static const uint8_t table_of[FIELD_UNKNOWN + 1] = {
		[FIELD_STRING] = RECORD_STRINGS,
		[FIELD_THREAD] = RECORD_THREADS,
		[FIELD_STACK] = RECORD_STACKS,
	};
	struct field fields[PROFILE_MAX_FIELDS];
	uint32_t count = take_up_to(decoder, PROFILE_MAX_FIELDS);

	for (struct field *field = fields; field < fields + count; field++) {
		field->name = take_id(decoder, RECORD_STRINGS);
		field->type = take_code(decoder, "field type", FIELD_UNKNOWN);

		uint8_t table = table_of[known_or(field->type, FIELD_UNKNOWN)];

		field->value = table ? take_id(decoder, table) : take(decoder);
	}
	charge_bytes(decoder, count * sizeof(*fields));
	if (!decoder->problem)
		vec_push(&decoder->ids[RECORD_FIELDS],
			 profile_add_fields(decoder->profile, fields, count));
}

static void take_event(struct decoder *decoder)
{
	struct event *last = &decoder->history->last_event;
	uint32_t *highest_stack = &decoder->history->highest_stack;
	uint64_t all = take(decoder);
	uint64_t changes = all & (decoder->version > 2 ? EVENT_FLAGS : EVENT_FLAGS_OF_VERSION_2);

	last->time +=
		zigzag_decode(take(decoder)) + (changes & EVENT_AFTER_WEIGHT ? last->weight : 0);
	if (changes & EVENT_NEXT_STACK)
		last->stack = *highest_stack + 1;
	else
		last->stack += (uint32_t)zigzag_decode(take(decoder));
	*highest_stack = MAX(*highest_stack, last->stack);
	if (changes & EVENT_NEW_WEIGHT)
		last->weight = take(decoder);
	if (changes & EVENT_NEW_THREAD)
		last->thread = take_up_to(decoder, UINT32_MAX);
	if (changes & EVENT_NEW_FIELDS)
		last->fields = take_up_to(decoder, UINT32_MAX);
	if (changes & EVENT_NEW_KIND)
		last->kind = (uint16_t)take_up_to(decoder, UINT16_MAX);
	if (changes & EVENT_NEW_CPU)
		last->cpu = (uint16_t)take_up_to(decoder, PROFILE_MAX_CPUS - 1);
	for (uint64_t flags = all - changes; flags; flags &= flags - 1) {
		note_unknown(decoder, "event flag", flags & -flags);
		decoder->skipped = true;
		take(decoder);
	}

	struct event event = *last;

	event.stack = resolve(decoder, RECORD_STACKS, last->stack);
	event.thread = resolve(decoder, RECORD_THREADS, last->thread);
	event.fields = resolve(decoder, RECORD_FIELDS, last->fields);
	event.kind = (uint16_t)resolve(decoder, RECORD_KINDS, last->kind);
	if (event.time > INT64_MAX || event.weight > INT64_MAX)
		fail(decoder, "a time is out of range");
	check_limit(decoder, decoder->profile->events.count >= LIMIT_EVENTS,
		    "over 200 million events");
	if (!decoder->problem)
		vec_push(&decoder->profile->events, event);
}

static void take_warning(struct decoder *decoder)
{
	string_id text = take_id(decoder, RECORD_STRINGS);

	if (!decoder->problem)
		profile_add_warning(decoder->profile, profile_string(decoder->profile, text));
}

static void take_tally(struct decoder *decoder)
{
	struct map *unknown = &decoder->profile->unknown_tallies;
	uint32_t tally = take_code(decoder, "tally", TALLY_COUNT);
	uint64_t count = take(decoder);

	if (tally < TALLY_COUNT)
		decoder->profile->tallies[tally] += count;
	else if (map_get(unknown, tally) + count)
		map_put(unknown, tally, map_get(unknown, tally) + count);
}

static void take_record(struct decoder *decoder, uint8_t type)
{
	static void (*const take_entry[RECORD_TYPE_COUNT])(struct decoder *) = {
		[RECORD_STRINGS] = take_string,
		[RECORD_ORIGINS] = take_origin,
		[RECORD_MODULES] = take_module,
		[RECORD_FRAMES] = take_frame,
		[RECORD_NAMES] = take_name,
		[RECORD_STACKS] = take_stack,
		[RECORD_PROCESSES] = take_process,
		[RECORD_THREADS] = take_thread,
		[RECORD_KINDS] = take_kind,
		[RECORD_FIELDS] = take_fields,
		[RECORD_EVENTS] = take_event,
		[RECORD_WARNINGS] = take_warning,
		[RECORD_TALLIES] = take_tally,
		[RECORD_INTERVALS] = take_interval,
		[RECORD_ARCHITECTURE] = take_architecture,
	};

	if (type == RECORD_END) {
		decoder->ended = true;
		return;
	}
	if (type >= RECORD_TYPE_COUNT || !take_entry[type]) {
		/* It cannot be kept: a rewrite renumbers the entries that it may refer to. */
		note_unknown(decoder, "record type", type);
		decoder->skipped = true;
		return;
	}
	while (decoder->next < decoder->end) {
		take_entry[type](decoder);
		if (type != RECORD_EVENTS)
			check_limit(decoder, ++decoder->entries > LIMIT_ENTRIES,
				    "over 50 million names, frames, stacks and tasks");
	}
}

bool decoder_take_block(struct decoder *decoder, const uint8_t *data, size_t size)
{
	while (size && !decoder->problem) {
		uint32_t length = UINT32_MAX;
		size_t header = 1 + sizeof(length);

		if (size >= header)
			memcpy(&length, data + 1, sizeof(length));
		if (header + length > size)
			return fail(decoder, "a record is cut short");
		decoder->next = data + header;
		decoder->end = decoder->next + length;
		take_record(decoder, data[0]);
		data += header + length;
		size -= header + length;
	}
	return !decoder->problem;
}
