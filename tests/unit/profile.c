// SPDX-License-Identifier: GPL-2.0-only
/* The .rprof file: what is written comes back, and a damaged file never yields anything else. */
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "base/file.h"
#include "base/text.h"
#include "profile/decoder.h"
#include "profile/reader.h"
#include "profile/writer.h"

#include "check.h"
#include "profile/fields.h"

enum { BLOCKS = 3, EVENTS_PER_BLOCK = 4, SEGMENT_EVENTS = BLOCKS * EVENTS_PER_BLOCK };

static uint32_t add_stack(struct profile *profile, uint32_t n)
{
	string_id text = profile_add_string(profile, text_count(n).text);
	struct module module = { .anchor = n % 2 ? UINT64_MAX - 4095 : 0,
				 .path = profile_add_string(profile, "/bin/p"),
				 .build_id = text,
				 .kind = n % 7 * n };
	struct location locations[] = { { text, module.path, UINT32_MAX }, { module.path, 0, n } };
	uint32_t frame = profile_add_frame(profile, profile_add_module(profile, module), n * 77ULL);
	struct stack *stack = stack_create();

	profile_name_frame(profile, frame, n, locations, n % 3);
	*stack = (struct stack){ (uint16_t)(frame + 1), n + 8, n % 4 * n };
	for (uint32_t i = 0; i <= frame; i++)
		stack->frames[i] = i;

	uint32_t id = profile_add_stack(profile, stack);

	free(stack);
	return id;
}

/*
 * Event `n` is the same in every profile, and brings a new entry to every table. Some of its
 * codes are unknown ones.
 */
static void add_event(struct profile *profile, uint32_t n)
{
	string_id name = profile_add_string(profile, "name"),
		  other = profile_add_string(profile, "é");
	struct origin origin = { name, other, 0,    n % 3 ? other : 0,
				 name, other, name, PROFILE_MAX_CPUS,
				 n };
	struct process process = {
		n,    n + 1, profile_add_origin(profile, origin), UINT32_MAX - n, n + 2, n + 3,
		name, other
	};
	struct thread thread = { profile_add_process(profile, process), n, other, name };
	struct event event = { .time = INT64_MAX - n % 3 * 1000000007ULL - n,
			       .weight = n / 2 * 1000000000000,
			       .thread = profile_add_thread(profile, thread),
			       .stack = add_stack(profile, n),
			       .kind = profile_add_kind(profile, (struct kind){ name, n % 5 }),
			       .cpu = (uint16_t)(PROFILE_MAX_CPUS - 1 - n / 3) };
	struct field fields[] = {
		{ name, FIELD_SIGNED, -(uint64_t)n }, { name, FIELD_UNSIGNED, UINT64_MAX },
		{ name, FIELD_HEX, 1ULL << 63 },      { name, FIELD_REAL, 0x3ff8000000000000 },
		{ name, FIELD_STRING, other },	      { other, FIELD_THREAD, event.thread },
		{ other, FIELD_STACK, event.stack },  { other, FIELD_UNKNOWN + n, UINT64_MAX },
	};

	event.fields = profile_add_fields(profile, fields, n % 4 == 3 ? 0 : ARRAY_SIZE(fields));
	vec_push(&profile->events, event);
}

#define TEXT(id) profile_string(profile, id)

static void describe_stack(const struct profile *profile, uint32_t id, FILE *out)
{
	const struct stack *stack = profile_stack(profile, id);

	fprintf(out, " stack %u %u", stack->end, stack->context);
	for (uint32_t i = 0; i < stack->depth; i++) {
		struct frame frame = profile->frames.items[stack->frames[i]];
		struct module module = profile->modules.items[frame.module];

		fprintf(out, ";%lx+%u %s %s %u %lx", frame.address, frame.symbol_offset,
			TEXT(module.path), TEXT(module.build_id), module.kind, module.anchor);
		for (uint32_t j = 0; j < frame.location_count; j++) {
			struct location location =
				profile->locations.items[frame.first_location + j];

			fprintf(out, " %s@%s:%u", TEXT(location.function), TEXT(location.file),
				location.line);
		}
	}
}

static void describe_thread(const struct profile *profile, uint32_t id, FILE *out)
{
	struct thread thread = profile->threads.items[id];
	struct process process = profile->processes.items[thread.process];
	struct origin origin = profile->origins.items[process.origin];

	fprintf(out, " thread %u %s %s", thread.tid, TEXT(thread.name), TEXT(thread.cgroup));
	fprintf(out, " process %u %u %lu %lu %lu %s %s", process.pid, process.ppid, process.start,
		process.exec_time, process.end, TEXT(process.name), TEXT(process.command));
	fprintf(out, " origin %s %s %s %s %s %s %s %u %u", TEXT(origin.architecture),
		TEXT(origin.host), TEXT(origin.kernel), TEXT(origin.source), TEXT(origin.recorder),
		TEXT(origin.command), TEXT(origin.tags), origin.cpus, origin.frequency);
}

/* All that can be reached from an event, without an index. */
static char *describe(const struct profile *profile, const struct event *event)
{
	struct kind kind = profile->kinds.items[event->kind];
	const struct field *fields = event_field_list(profile, event)->data;
	size_t size, count = event_field_list(profile, event)->size / sizeof(*fields);
	char *text;
	FILE *out = open_memstream(&text, &size);

	fprintf(out, "%lu %lu %u %s %u", event->time, event->weight, event->cpu, TEXT(kind.name),
		kind.measure);
	describe_thread(profile, event->thread, out);
	describe_stack(profile, event->stack, out);
	for (const struct field *field = fields; field < fields + count; field++) {
		fprintf(out, " field %s %u", TEXT(field->name), field->type);
		if (field->type == FIELD_STRING)
			fputs(TEXT((string_id)field->value), out);
		else if (field->type == FIELD_THREAD)
			describe_thread(profile, (uint32_t)field->value, out);
		else if (field->type == FIELD_STACK)
			describe_stack(profile, (uint32_t)field->value, out);
		else
			fprintf(out, " %lx", field->value);
	}
	fclose(out);
	return text;
}

/* A file of two segments, with each event's description and each block's end. */
static struct bytes file;
static char *written[2 * SEGMENT_EVENTS];
static size_t block_ends[2 * BLOCKS];

static void write_segment(struct profile_writer *writer, uint32_t n)
{
	struct profile profile;
	struct error error;

	profile_init(&profile);
	vec_push(&profile.intervals, (struct interval){ 1000 + n, 1000 + n, 0 });
	profile_add_warning(&profile, "a warning");
	for (int block = 0; block < BLOCKS; block++) {
		for (int i = 0; i < EVENTS_PER_BLOCK; i++, n++) {
			add_event(&profile, n);
			written[n] = describe(&profile, &profile.events.items[i]);
		}
		profile.intervals.items[0].end += 10;
		for (int tally = 0; tally < TALLY_COUNT; tally++)
			profile.tallies[tally] = (uint64_t)tally + 1;
		map_put(&profile.unknown_tallies, 1000, 7);
		CHECK((block + 1 < BLOCKS ? profile_writer_flush :
					    profile_writer_finish)(writer, &profile, &error));
		block_ends[n / EVENTS_PER_BLOCK - 1] = profile_writer_size(writer);
	}
	profile_deinit(&profile);
}

static void make_file(void)
{
	if (file.count)
		return;
	int fd = memfd_create("profile", 0);
	struct profile_writer *writer = profile_writer_create(fd, "file");

	write_segment(writer, 0);
	write_segment(writer, SEGMENT_EVENTS);
	vec_extend(&file, profile_writer_size(writer));
	CHECK_INT(pread(fd, file.items, file.count, 0), file.count);
	profile_writer_destroy(writer);
	close(fd);
}

/* What the last load() came to. */
static struct profile loaded;
static struct error failure;
static bool warned, met_unknown;

static bool load(const void *data, size_t size)
{
	FILE *in = fmemopen((void *)data, size, "r"), *terminal = stderr;
	char *said;

	profile_deinit(&loaded);
	profile_init(&loaded);
	failure = (struct error){ 0 };
	stderr = open_memstream(&said, &size);

	bool read = profile_read_stream(&loaded, in, "file", NULL, &failure);

	fclose(stderr);
	stderr = terminal;
	warned = strstr(said, "file is cut or damaged at byte");
	met_unknown = strstr(said, "file has values that this ringprof does not know");
	free(said);
	fclose(in);
	CHECK(read || (strstr(failure.message, "cannot read file: ") && *failure.remedy));
	return read;
}

/* The loaded events from `at` on are the written ones from `from` to `to`. Returns their end. */
static size_t expect_events(size_t at, size_t from, size_t to)
{
	CHECK(at + to - from <= loaded.events.count);
	for (size_t n = from; n < to; n++, at++) {
		char *text = describe(&loaded, &loaded.events.items[at]);

		CHECK_STR(text, written[n]);
		free(text);
	}
	return at;
}

static size_t events_before(size_t offset)
{
	size_t blocks = 0;

	while (blocks < ARRAY_SIZE(block_ends) && block_ends[blocks] <= offset)
		blocks++;
	return blocks * EVENTS_PER_BLOCK;
}

TEST(every_table_comes_back_from_several_segments)
{
	make_file();
	CHECK(load(file.items, file.count) && !warned);
	CHECK_INT(expect_events(0, 0, ARRAY_SIZE(written)), loaded.events.count);
	CHECK_INT(profile_start(&loaded), 1000);
	CHECK_INT(profile_end(&loaded), 1000 + SEGMENT_EVENTS + 10 * BLOCKS);
	CHECK_INT(profile_duration(&loaded), 2 * 10 * BLOCKS);
	CHECK_INT(loaded.warnings.count, 1);
	CHECK_STR(profile_string(&loaded, loaded.warnings.items[0]), "a warning");
	for (int tally = 0; tally < TALLY_COUNT; tally++)
		CHECK_INT(loaded.tallies[tally], 2 * BLOCKS * (tally + 1));
	CHECK_INT(map_get(&loaded.unknown_tallies, 1000), 2 * BLOCKS * 7);
}

/* Few enough frames follow each that every code is used, and enough in all to share histories. */
static void add_random_events(struct profile *profile)
{
	enum { FRAMES = 70000, EVENTS = 20000 };
	struct stack *stack = stack_create();

	add_event(profile, 0);
	add_event(profile, 1);

	struct event event = profile->events.items[0];

	for (uint64_t n = 0; n < FRAMES; n++)
		profile_add_frame(profile, n / 3 % 2, hash_word(n) >> n % 64);
	for (uint64_t n = 0; n < EVENTS; n++) {
		uint64_t draw = hash_word(hash_word(n));

		*stack = (struct stack){ .depth = draw % 100, .end = n / 3 % 2 };
		for (uint32_t i = 0, frame = draw / 100 % 4; i < stack->depth; i++) {
			draw = hash_word(draw);
			frame = draw % 16 ? hash_word(frame + draw / 16 % 3) : frame - 1;
			stack->frames[i] = frame %= FRAMES;
		}
		event.stack = n % 5 ? profile_add_stack(profile, stack) : event.stack / 2;
		event.weight = n / 7 % 2 * 1000000;
		event.time = 1000000 * n + draw % 1500000;
		vec_push(&profile->events, event);
	}
	free(stack);
}

TEST(what_is_coded_by_what_came_before_comes_back)
{
	int fd = memfd_create("profile", 0);
	struct profile profile;
	struct error error;
	size_t size;

	profile_init(&profile);
	add_random_events(&profile);

	size_t count = profile.events.count;

	CHECK(profile_write(&profile, fd, "file", &error));
	lseek(fd, 0, SEEK_SET);

	char *bytes = file_read_and_close(fd, &size);

	CHECK(load(bytes, size) && !warned);
	CHECK_INT(loaded.events.count, count);
	for (size_t i = 0; i < count; i++) {
		char *wanted = describe(&profile, &profile.events.items[i]);
		char *got = describe(&loaded, &loaded.events.items[i]);

		CHECK_STR(got, wanted);
		free(wanted);
		free(got);
	}
	free(bytes);
	profile_deinit(&profile);
}

TEST(cat_merges_files_even_after_one_that_was_cut)
{
	make_file();
	for (size_t cut = 0; cut < 60; cut++) {
		struct bytes both = { 0 };

		vec_append(&both, file.items, file.count - cut);
		vec_append(&both, file.items, file.count);
		CHECK(load(both.items, both.count));
		vec_free(&both);
		CHECK_INT(warned, cut != 0);

		size_t at = expect_events(0, 0, events_before(file.count - cut));

		CHECK_INT(expect_events(at, 0, ARRAY_SIZE(written)), loaded.events.count);
	}
}

TEST(a_file_cut_at_any_byte_gives_its_whole_blocks)
{
	make_file();
	for (size_t size = 0; size < file.count; size++) {
		bool read = load(file.items, size);

		CHECK_INT(read, size >= block_ends[0]);
		CHECK_INT(warned, read && size != block_ends[BLOCKS - 1]);
		CHECK_INT(expect_events(0, 0, events_before(size)), loaded.events.count);
	}
}

TEST(damage_at_any_byte_costs_the_rest_of_its_segment_and_is_told)
{
	make_file();
	for (size_t offset = 0; offset < file.count; offset++) {
		uint8_t flip = (uint8_t)(1 << offset % 8);

		file.items[offset] ^= flip;

		bool read = load(file.items, file.count);

		file.items[offset] ^= flip;
		CHECK(read && warned);

		size_t at = expect_events(0, 0, events_before(offset));

		if (offset < block_ends[BLOCKS - 1])
			at = expect_events(at, SEGMENT_EVENTS, ARRAY_SIZE(written));
		CHECK_INT(at, loaded.events.count);
	}
}

/* Files that no writer would make. Their first block has entry 0 of each table. */
static struct bytes forged;
static uint32_t forged_blocks;

#define RECORD(type, ...) type, sizeof((uint8_t[]){ __VA_ARGS__ }), 0, 0, 0, __VA_ARGS__
static const uint8_t basics[] = {
	RECORD(RECORD_STRINGS, 0),	    RECORD(RECORD_ORIGINS, 0, 0, 0, 0, 0, 0, 0, 0),
	RECORD(RECORD_STACKS, 1, 0, 0),	    RECORD(RECORD_PROCESSES, 0, 0, 0, 0, 0, 0, 0, 0, 0),
	RECORD(RECORD_THREADS, 0, 0, 0, 0), RECORD(RECORD_KINDS, 0, 0),
	RECORD(RECORD_FIELDS, 0),
};

static void forge_header(struct block_header header)
{
	memcpy(header.magic, BLOCK_MAGIC, sizeof(header.magic));
	header.sequence = forged_blocks++;
	header.checksum = crc32(0, (void *)&header, offsetof(struct block_header, checksum));
	vec_append(&forged, &header, sizeof(header));
}

static void forge_block(const void *records, size_t size)
{
	static uint8_t packed[64 << 10];
	size_t length = ZSTD_compress(packed, sizeof(packed), records, size, 1);

	CHECK(!ZSTD_isError(length));
	forge_header((struct block_header){ .packed_size = length,
					    .unpacked_size = size,
					    .data_checksum = crc32(0, packed, length) });
	vec_append(&forged, packed, length);
}

static void forge_start(uint32_t version)
{
	struct segment_header header = { SEGMENT_MAGIC, version, 0 };

	header.checksum = crc32(0, (void *)&header, offsetof(struct segment_header, checksum));
	forged.count = forged_blocks = 0;
	vec_append(&forged, &header, sizeof(header));
	forge_block(basics, sizeof(basics));
}

/* A block of one record, all of whose bytes are alike. */
static void forge_run(enum record_type type, uint8_t byte, uint32_t size)
{
	uint8_t *record = memset(alloc_resize(NULL, 1, 5 + size), byte, 5 + size);

	*record = type;
	memcpy(record + 1, &size, sizeof(size));
	forge_block(record, 5 + size);
	free(record);
}

static void expect_refusal(const char *reason)
{
	CHECK(!load(forged.items, forged.count));
	CHECK_STR(strstr(failure.message, reason) ? reason : failure.message, reason);
}

static void expect_skipping(uint32_t version, const uint8_t *records, size_t size)
{
	forge_start(version);
	forge_block(records, size);
	CHECK(load(forged.items, forged.count) && !warned && met_unknown);
	CHECK_INT(loaded.events.count, 2);
	CHECK_INT(loaded.events.items[1].time, 8);
	CHECK_INT(loaded.events.items[1].weight, 5);
	CHECK_INT(loaded.warnings.count, 1);
	CHECK(strstr(profile_string(&loaded, loaded.warnings.items[0]), "left out parts"));
}

TEST(unknown_records_and_members_of_events_are_skipped_and_told)
{
	static const uint8_t records[] = {
		RECORD(0, 1),
		RECORD(200, 0xff, 0xff, 0xff),
		/* The first event has a weight, and the unknown flags 128 and 512. */
		RECORD(RECORD_EVENTS, 0x81, 5, 14, 0, 5, 0xff, 1, 9, 0, 2, 0),
		RECORD(RECORD_END, 0),
	};

	expect_skipping(FORMAT_VERSION, records, sizeof(records));
}

TEST(a_flag_of_version_3_is_unknown_in_version_2)
{
	static const uint8_t records[] = {
		/* The first event has a weight, and the flags 32 and 128. */
		RECORD(RECORD_EVENTS, 0xa1, 1, 14, 0, 5, 0xff, 1, 9, 0, 2, 0),
		RECORD(RECORD_END, 0),
	};

	expect_skipping(2, records, sizeof(records));
}

TEST(an_architecture_does_not_reach_into_the_next_segment)
{
	static const uint8_t arm[] = {
		RECORD(RECORD_STRINGS, 'a', 'r', 'm', 0),
		RECORD(RECORD_ARCHITECTURE, 1),
		RECORD(RECORD_ORIGINS, 0, 0, 0, 0, 0, 0, 0, 0),
		RECORD(RECORD_END, 0),
	};
	static const uint8_t plain[] = { RECORD(RECORD_ORIGINS, 0, 0, 0, 0, 0, 0, 4, 0),
					 RECORD(RECORD_END, 0) };
	struct bytes both = { 0 };

	forge_start(FORMAT_VERSION);
	forge_block(arm, sizeof(arm));
	vec_append(&both, forged.items, forged.count);
	forge_start(FORMAT_VERSION);
	forge_block(plain, sizeof(plain));
	vec_append(&both, forged.items, forged.count);
	CHECK(load(both.items, both.count) && !warned && !met_unknown);
	vec_free(&both);
	CHECK_INT(loaded.origins.count, 3);
	CHECK_INT(loaded.origins.items[0].architecture, 0);
	CHECK_STR(profile_string(&loaded, loaded.origins.items[1].architecture), "arm");
	CHECK_INT(loaded.origins.items[2].architecture, 0);
}

TEST(an_index_past_its_table_is_damage)
{
	static const uint8_t records[] = { RECORD(RECORD_EVENTS, EVENT_NEW_THREAD, 0, 0, 1) };

	forge_start(FORMAT_VERSION);
	forge_block(records, sizeof(records));
	CHECK(load(forged.items, forged.count) && warned);
	CHECK_INT(loaded.events.count, 0);
}

TEST(what_is_too_new_or_too_large_is_refused_by_name)
{
	static const uint8_t deep[] = { RECORD(RECORD_STACKS, 0, 0x81, 0x40) };

	forge_start(FORMAT_VERSION + 1);
	expect_refusal("its format is version");
	forge_start(FORMAT_VERSION);
	forge_header((struct block_header){ .packed_size = UINT32_MAX });
	expect_refusal("a block of over 4 MiB");
	forge_start(FORMAT_VERSION);
	forge_header((struct block_header){ .unpacked_size = FORMAT_MAX_BLOCK + 1 });
	expect_refusal("a block of over 4 MiB");
	forge_start(FORMAT_VERSION);
	forge_run(RECORD_STRINGS, 'x', PROFILE_MAX_STRING + 1);
	expect_refusal("a name of over 64 KiB");
	forge_start(FORMAT_VERSION);
	forge_block(deep, sizeof(deep));
	expect_refusal("a stack of over 8,192 frames");
}

TEST(a_small_file_cannot_unpack_without_end)
{
	forge_start(FORMAT_VERSION);
	for (int block = 0; block < 24; block++)
		forge_run(RECORD_TYPE_COUNT, 0, 2 << 20);
	expect_refusal("over 1,000 times their size");
}

/* Each count starts at its limit, as reaching it would take gigabytes. */
static void expect_limit(const uint8_t *record, size_t *count, size_t limit, const char *problem,
			 struct decoder *decoder)
{
	decoder_begin_segment(decoder, FORMAT_VERSION);
	CHECK(decoder_take_block(decoder, basics, sizeof(basics)));

	size_t before = *count;

	*count = limit;

	bool taken = decoder_take_block(decoder, record, 5 + record[1]);

	*count = before;
	CHECK(!taken && decoder->over_limit);
	CHECK_STR(decoder->problem, problem);
	decoder->over_limit = false;
}

TEST(counts_have_limits)
{
	static const uint8_t event[] = { RECORD(RECORD_EVENTS, 0, 0, 0) };
	static const uint8_t kind[] = { RECORD(RECORD_KINDS, 0, 1) };
	static const uint8_t string[] = { RECORD(RECORD_STRINGS, 'x', 0) };
	struct profile profile;
	struct decoder decoder;

	profile_init(&profile);
	decoder_init(&decoder, &profile);
	expect_limit(event, &profile.events.count, 200000000, "over 200 million events", &decoder);
	expect_limit(kind, &profile.kinds.count, 65535, "over 65,535 kinds of event", &decoder);
	expect_limit(string, &decoder.entries, 50000000,
		     "over 50 million names, frames, stacks and tasks", &decoder);
	expect_limit(string, &decoder.table_bytes, 2UL << 30,
		     "over 2 GiB of names, stacks and fields", &decoder);
	decoder_deinit(&decoder);
	profile_deinit(&profile);
}
