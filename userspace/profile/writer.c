// SPDX-License-Identifier: GPL-2.0-only
#include "profile/writer.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>
#define ZSTD_STATIC_LINKING_ONLY /* for a parameter, which a later library may just refuse */
#include <zstd.h>

#include "profile/format.h"

enum {
	BLOCK_TARGET = 512 * 1024, /* a block closes with the first entry that takes it past this */
	LARGEST_ENTRY = 128 * 1024,
	BLOCK_ROOM = BLOCK_TARGET + LARGEST_ENTRY,
	RECORD_HEADER_SIZE = 5,
	BEGINNING_BITS = 15,
	/* Entries seldom repeat: the gain is in coding their bytes, which this level must be told
	   to. */
	COMPRESSION_LEVEL = -5,
	SHORTEST_MATCH = 7,
	SHORTEST_TEXT = 2048, /* that is worth a code of its own */
};

/* Some outer frames, and a stack that has them. */
struct beginning {
	uint32_t hash, stack;
};

/* How far the open segment has come. */
struct segment_state {
	uint32_t blocks;
	size_t written[RECORD_TYPE_COUNT]; /* entries of each table */
	string_id architecture;		   /* of the last origin */
	struct history history;
	struct beginning beginnings[1 << BEGINNING_BITS];
};

struct profile_writer {
	int fd;
	const char *name;
	int failure; /* an errno value; once set, nothing more is written */
	uint64_t size;
	ZSTD_CCtx *compressor;
	uint8_t *block, *record, *next; /* the open block, its open record, and their end */
	size_t text_size;		/* how much of the block is strings, which come first */
	uint8_t *packed;
	struct segment_state segment;
};

struct profile_writer *profile_writer_create(int fd, const char *name)
{
	struct profile_writer *writer = alloc_zeroed(1, sizeof(*writer));

	writer->fd = fd;
	writer->name = name;
	writer->block = writer->next = alloc_resize(NULL, 1, BLOCK_ROOM);
	writer->packed = alloc_resize(NULL, 1, ZSTD_compressBound(BLOCK_ROOM) + 1024);
	writer->compressor = ZSTD_createCCtx();
	if (!writer->compressor) {
		writer->failure = ENOMEM;
		return writer;
	}
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_minMatch, SHORTEST_MATCH);
	/* 1 turns it on. zstd 1.5.1 has changed the name of that value. */
	ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_literalCompressionMode, 1);
	return writer;
}

void profile_writer_destroy(struct profile_writer *writer)
{
	if (!writer)
		return;
	ZSTD_freeCCtx(writer->compressor);
	free(writer->block);
	free(writer->packed);
	free(writer);
}

void profile_writer_redirect(struct profile_writer *writer, int fd, const char *name)
{
	writer->fd = fd;
	writer->name = name;
	if (writer->compressor) {
		ZSTD_CCtx_reset(writer->compressor, ZSTD_reset_session_only);
		writer->failure = 0;
	}
}

int profile_writer_failure(const struct profile_writer *writer)
{
	return writer->failure;
}

uint64_t profile_writer_size(const struct profile_writer *writer)
{
	return writer->size;
}

static void write_bytes(struct profile_writer *writer, const void *data, size_t size)
{
	for (size_t done = 0; done < size && !writer->failure;) {
		ssize_t written = write(writer->fd, (const char *)data + done, size - done);

		if (written >= 0) {
			done += (size_t)written;
			writer->size += (size_t)written;
		} else if (errno != EINTR) {
			writer->failure = errno;
		}
	}
}

static void close_record(struct profile_writer *writer)
{
	if (!writer->record)
		return;
	uint32_t size = (uint32_t)(writer->next - writer->record) - RECORD_HEADER_SIZE;

	memcpy(writer->record + 1, &size, sizeof(size));
	writer->record = NULL;
}

/* A segment is one zstd stream, so that each block gains from those before it. */
static void write_block(struct profile_writer *writer, ZSTD_EndDirective directive)
{
	struct block_header header = { .sequence = writer->segment.blocks++ };
	ZSTD_inBuffer texts = { writer->block, writer->text_size, 0 };
	ZSTD_inBuffer in = { writer->block, (size_t)(writer->next - writer->block), texts.size };
	ZSTD_outBuffer out = { writer->packed + sizeof(header), ZSTD_compressBound(BLOCK_ROOM), 0 };

	memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
	close_record(writer);
	writer->next = writer->block;
	writer->text_size = 0;
	if (writer->failure)
		return;
	/* Text and numbers are best coded apart. */
	if ((texts.size && ZSTD_compressStream2(writer->compressor, &out, &texts, ZSTD_e_flush)) ||
	    ZSTD_compressStream2(writer->compressor, &out, &in, directive)) {
		writer->failure = ENOMEM;
		return;
	}
	if (!header.sequence) {
		struct segment_header start = { .version = FORMAT_VERSION };

		memcpy(start.magic, SEGMENT_MAGIC, sizeof(start.magic));
		start.checksum =
			crc32_z(0, (const void *)&start, offsetof(struct segment_header, checksum));
		write_bytes(writer, &start, sizeof(start));
	}
	header.packed_size = (uint32_t)out.pos;
	header.unpacked_size = (uint32_t)in.size;
	header.data_checksum = crc32_z(0, out.dst, out.pos);
	header.checksum =
		crc32_z(0, (const void *)&header, offsetof(struct block_header, checksum));
	memcpy(writer->packed, &header, sizeof(header));
	write_bytes(writer, writer->packed, sizeof(header) + out.pos);
}

static void open_record(struct profile_writer *writer, enum record_type type)
{
	if (writer->next - writer->block > BLOCK_TARGET)
		write_block(writer, ZSTD_e_flush);
	close_record(writer);
	writer->record = writer->next;
	*writer->record = (uint8_t)type;
	writer->next += RECORD_HEADER_SIZE;
}

/* Returns room for LARGEST_ENTRY bytes. The caller stores the entry's end in writer->next. */
static inline uint8_t *begin_entry(struct profile_writer *writer, enum record_type type)
{
	if (!writer->record || *writer->record != type ||
	    writer->next - writer->block > BLOCK_TARGET)
		open_record(writer, type);
	return writer->next;
}

static inline uint8_t *put(uint8_t *out, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*out++ = (uint8_t)(number | 0x80);
	*out++ = (uint8_t)number;
	return out;
}

/* The first number is left out if it is the one that the reader expects. */
static inline uint8_t *put_pair(uint8_t *out, uint64_t expected, uint64_t first, uint64_t second)
{
	return first == expected && second <= INT64_MAX ? put(out, 2 * second) :
							  put(put(out, 2 * first + 1), second);
}

static void put_entry(struct profile_writer *writer, enum record_type type, const uint64_t *numbers,
		      size_t count)
{
	uint8_t *out = begin_entry(writer, type);

	for (size_t i = 0; i < count; i++)
		out = put(out, numbers[i]);
	writer->next = out;
}

#define PUT_ENTRY(writer, type, ...)                               \
	put_entry(writer, type, (const uint64_t[]){ __VA_ARGS__ }, \
		  ARRAY_SIZE(((const uint64_t[]){ __VA_ARGS__ })))

/* Visits the entries of a table that are not in the segment yet. */
#define for_each_unwritten(item, writer, type, vec)                           \
	for (__typeof__(*(vec)->items) *(item);                               \
	     (writer)->segment.written[type] < (vec)->count &&                \
	     ((item) = &(vec)->items[(writer)->segment.written[type]], true); \
	     (writer)->segment.written[type]++)

static void put_strings(struct profile_writer *writer, const struct profile *profile)
{
	for_each_unwritten(string, writer, RECORD_STRINGS, &profile->strings.entries)
		writer->next = mempcpy(begin_entry(writer, RECORD_STRINGS), string->data,
				       string->size + 1);
	if (writer->next - writer->block >= SHORTEST_TEXT)
		writer->text_size = (size_t)(writer->next - writer->block);
}

static void put_name(struct profile_writer *writer, const struct profile *profile, uint32_t id)
{
	const struct frame *frame = &profile->frames.items[id];
	const uint32_t count = frame->location_count;
	const struct location *locations =
		count ? &profile->locations.items[frame->first_location] : NULL;
	struct history *history = &writer->segment.history;
	struct neighbour *neighbour = history_neighbour(history, frame->address);
	struct neighbour own = { (uint32_t)frame->address - frame->symbol_offset,
				 count ? locations[count - 1].function : 0 };
	uint32_t flags = memcmp(&own, neighbour, sizeof(own)) ? 0 : NAME_LIKE_NEIGHBOUR;
	uint8_t *out = begin_entry(writer, RECORD_NAMES);

	for (uint32_t i = 0; i < count; i++)
		flags |= locations[i].file || locations[i].line ? NAME_HAS_LINES : 0;
	out = put_pair(out, zigzag_encode(1), zigzag_encode(id - history->last_named_frame),
		       count << NAME_FLAG_BITS | flags);
	if (!(flags & NAME_LIKE_NEIGHBOUR))
		out = put(out, frame->symbol_offset);
	for (uint32_t i = 0; i < count; i++) {
		if (i + 1 < count || !(flags & NAME_LIKE_NEIGHBOUR))
			out = put(out, reference_encode(&history->highest_string,
							locations[i].function));
		if (flags & NAME_HAS_LINES)
			out = put(put(out, reference_encode(&history->highest_string,
							    locations[i].file)),
				  locations[i].line);
	}
	writer->next = out;
	history->last_named_frame = id;
	*neighbour = own;
}

/*
 * Finds a stack that begins with as many of these frames as any does, and returns how many. Each
 * beginning that is tried, from the longest on, then leads to this stack.
 */
static size_t find_base(struct profile_writer *writer, const struct profile *profile, uint32_t id,
			uint32_t *base)
{
	const uint64_t factor = 0x9e3779b97f4a7c15, inverse = 0xf1de83e19937733d;
	const struct stack *stack = profile_stack(profile, id);
	size_t depth = stack->depth;
	uint64_t pairs = 1;

	/* Frames are hashed two at a time, and a pair is taken out again by the factor's inverse.
	 */
	for (const uint32_t *pair = stack->frames, *end = pair + depth / 2 * 2; pair < end;
	     pair += 2)
		pairs = (pairs + load_word(pair)) * factor;
	for (; depth; depth--) {
		uint64_t hash =
			depth % 2 ? (pairs + stack->frames[depth - 1] + 1) * inverse : pairs;
		struct beginning *slot = &writer->segment.beginnings[hash >> (64 - BEGINNING_BITS)];
		struct beginning known = *slot;

		*slot = (struct beginning){ (uint32_t)(hash >> 16), id };
		*base = known.stack;
		if (known.hash == slot->hash && *base != id &&
		    profile_stack(profile, *base)->depth >= depth &&
		    !memcmp(profile_stack(profile, *base)->frames, stack->frames,
			    depth * sizeof(uint32_t)))
			break;
		if (depth % 2 == 0)
			pairs = pairs * inverse - load_word(&stack->frames[depth - 2]);
	}
	return depth;
}

/* New frames are numbered from the innermost on, so a frame is often its caller's less one. */
static uint8_t *put_callees(uint8_t *out, struct history *history, const struct stack *stack,
			    size_t from)
{
	uint32_t caller = from ? stack->frames[from - 1] : NO_CALLER;
	uint64_t highest = history->highest_frame;

	for (size_t i = from, depth = stack->depth; i < depth; i++) {
		struct callees *callees = history_callees(history, caller), known = *callees;
		uint32_t frame = stack->frames[i];

		callees_add(callees, frame);
		out = put(out, frame == known.latest  ? CALLEE_LATEST :
			       frame + 1 == caller    ? CALLEE_BEFORE_CALLER :
			       frame == known.earlier ? CALLEE_EARLIER :
							CALLEE_CODES +
								reference_encode(&highest, frame));
		caller = frame;
	}
	history->highest_frame = highest;
	return out;
}

static void put_stack(struct profile_writer *writer, const struct profile *profile, uint32_t id)
{
	const struct stack *stack = profile_stack(profile, id);
	struct history *history = &writer->segment.history;
	uint32_t base = 0, flags = stack->end | (uint32_t)stack->context << STACK_END_BITS;
	size_t shared = find_base(writer, profile, id, &base);
	uint8_t *out =
		put_pair(begin_entry(writer, RECORD_STACKS), history->stack_flags, flags, shared);

	history->stack_flags = flags;
	if (shared)
		out = put(out, id - base);
	writer->next = put_callees(put(out, stack->depth - shared), history, stack, shared);
}

static void put_code(struct profile_writer *writer, struct profile *profile)
{
	size_t *stacks = &writer->segment.written[RECORD_STACKS];

	for_each_unwritten(module, writer, RECORD_MODULES, &profile->modules)
		PUT_ENTRY(writer, RECORD_MODULES, module->kind, module->path, module->build_id,
			  module->anchor);
	for_each_unwritten(frame, writer, RECORD_FRAMES, &profile->frames) {
		struct history *history = &writer->segment.history;
		uint64_t *last = history_address(history, frame->module);

		writer->next = put_pair(begin_entry(writer, RECORD_FRAMES), history->module,
					frame->module, zigzag_encode(frame->address - *last));
		history->module = frame->module;
		*last = frame->address;
	}
	vec_for_each(id, &profile->named_frames)
		put_name(writer, profile, *id);
	profile->named_frames.count = 0;
	for (; *stacks < profile_stack_count(profile); ++*stacks)
		put_stack(writer, profile, (uint32_t)*stacks);
}

static void put_tasks(struct profile_writer *writer, struct profile *profile)
{
	vec_for_each(id, &profile->changed_processes) {
		const struct process *process = &profile->processes.items[*id];

		if (id > profile->changed_processes.items && id[-1] == *id)
			continue;
		PUT_ENTRY(writer, RECORD_PROCESSES, *id, process->origin, process->pid,
			  process->start, process->exec_time, process->end, process->ppid,
			  process->name, process->command);
	}
	profile->changed_processes.count = 0;
	for_each_unwritten(thread, writer, RECORD_THREADS, &profile->threads)
		PUT_ENTRY(writer, RECORD_THREADS, thread->process, thread->tid, thread->name,
			  thread->cgroup);
}

static void put_fields(struct profile_writer *writer, const struct profile *profile)
{
	for_each_unwritten(list, writer, RECORD_FIELDS, &profile->field_lists.entries) {
		const struct field *fields = list->data;
		size_t count = list->size / sizeof(*fields);
		uint8_t *out = put(begin_entry(writer, RECORD_FIELDS), count);

		for (size_t i = 0; i < count; i++)
			out = put(put(put(out, fields[i].name), fields[i].type), fields[i].value);
		writer->next = out;
	}
}

static void put_event(struct profile_writer *writer, const struct event *event)
{
	struct event *last = &writer->segment.history.last_event;
	uint32_t *highest_stack = &writer->segment.history.highest_stack;
	uint8_t *start = begin_entry(writer, RECORD_EVENTS), *out = start + 1, flags = 0;
	uint64_t step = event->time - last->time;

	/* The next sample of a busy CPU is about a period later. */
	if ((int64_t)step > (int64_t)(last->weight / 2)) {
		flags |= EVENT_AFTER_WEIGHT;
		step -= last->weight;
	}
	out = put(out, zigzag_encode(step));
	if (event->stack == *highest_stack + 1)
		flags |= EVENT_NEXT_STACK;
	else
		out = put(out, zigzag_encode((uint64_t)event->stack - last->stack));
	*highest_stack = MAX(*highest_stack, event->stack);
	if (event->weight != last->weight) {
		flags |= EVENT_NEW_WEIGHT;
		out = put(out, event->weight);
	}
	if (event->thread != last->thread) {
		flags |= EVENT_NEW_THREAD;
		out = put(out, event->thread);
	}
	if (event->fields != last->fields) {
		flags |= EVENT_NEW_FIELDS;
		out = put(out, event->fields);
	}
	if (event->kind != last->kind) {
		flags |= EVENT_NEW_KIND;
		out = put(out, event->kind);
	}
	if (event->cpu != last->cpu) {
		flags |= EVENT_NEW_CPU;
		out = put(out, event->cpu);
	}
	*start = flags;
	writer->next = out;
	*last = *event;
}

/* The architecture has a record of its own, which readers that do not know it can skip. */
static void put_origins(struct profile_writer *writer, const struct profile *profile)
{
	for_each_unwritten(origin, writer, RECORD_ORIGINS, &profile->origins) {
		if (origin->architecture != writer->segment.architecture)
			PUT_ENTRY(writer, RECORD_ARCHITECTURE, origin->architecture);
		writer->segment.architecture = origin->architecture;
		PUT_ENTRY(writer, RECORD_ORIGINS, origin->host, origin->kernel, origin->source,
			  origin->recorder, origin->command, origin->tags, origin->cpus,
			  origin->frequency);
	}
}

/* The last interval that was written may have grown since, so it is written again. */
static void put_intervals(struct profile_writer *writer, const struct profile *profile)
{
	size_t *last_written = &writer->segment.written[RECORD_INTERVALS];

	for (size_t i = *last_written; i < profile->intervals.count; i++) {
		const struct interval *interval = &profile->intervals.items[i];

		PUT_ENTRY(writer, RECORD_INTERVALS, i, interval->origin, interval->start,
			  interval->end - interval->start);
		*last_written = i;
	}
}

/* Each table follows those that it refers to. */
static void put_changes(struct profile_writer *writer, struct profile *profile)
{
	put_strings(writer, profile);
	put_origins(writer, profile);
	put_intervals(writer, profile);
	put_code(writer, profile);
	put_tasks(writer, profile);
	for_each_unwritten(kind, writer, RECORD_KINDS, &profile->kinds)
		PUT_ENTRY(writer, RECORD_KINDS, kind->name, kind->measure);
	put_fields(writer, profile);
	vec_for_each(event, &profile->events)
		put_event(writer, event);
	profile->events.count = 0;
	for_each_unwritten(warning, writer, RECORD_WARNINGS, &profile->warnings)
		PUT_ENTRY(writer, RECORD_WARNINGS, *warning);
	for (size_t i = 0; i < TALLY_COUNT; i++) {
		if (profile->tallies[i])
			PUT_ENTRY(writer, RECORD_TALLIES, i, profile->tallies[i]);
		profile->tallies[i] = 0;
	}
	map_for_each(slot, &profile->unknown_tallies)
		PUT_ENTRY(writer, RECORD_TALLIES, slot->key, slot->value);
	map_deinit(&profile->unknown_tallies);
}

static bool report_failure(const struct profile_writer *writer, struct error *error)
{
	if (!writer->failure)
		return true;
	error_set(error, "cannot write %s: %s", writer->name, strerror(writer->failure));
	if (writer->failure == EPIPE)
		return error_advise(error, "The program that read the profile has stopped.");
	return error_advise(error, "What was written before this can still be read. "
				   "Free some space, or choose another place with -o.");
}

bool profile_writer_flush(struct profile_writer *writer, struct profile *profile,
			  struct error *error)
{
	put_changes(writer, profile);
	if (writer->next > writer->block)
		write_block(writer, ZSTD_e_flush);
	return report_failure(writer, error);
}

bool profile_writer_finish(struct profile_writer *writer, struct profile *profile,
			   struct error *error)
{
	put_changes(writer, profile);
	begin_entry(writer, RECORD_END);
	write_block(writer, ZSTD_e_end);
	memset(&writer->segment, 0, sizeof(writer->segment));
	return report_failure(writer, error);
}

bool profile_write(struct profile *profile, int fd, const char *name, struct error *error)
{
	struct profile_writer *writer = profile_writer_create(fd, name);
	bool written = profile_writer_finish(writer, profile, error);

	profile_writer_destroy(writer);
	return written;
}
