// SPDX-License-Identifier: GPL-2.0-only
/*
 * Plays a program that writes the input into its board and its channel while it is recorded. The
 * profile must read back whole. Most notes are tamed first, so that the reader gets past them.
 */
#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "collect/collector.h"
#include "profile/reader.h"
#include "sdk_reader/board.h"

#include "input.h"
#include "recording.h"

enum { BOARD, CHANNEL, FILES, CHANNEL_SIZE = RINGPROF_MIN_CHANNEL };
/* A piece's first byte, from here up. */
enum { POLL = 0xd0, INTO_BOARD = 0xe0, INTO_HEADER = 0xf0, UNTAMED = 0xf4, EXIT = 0xfe };

static const size_t sizes[FILES] = { sizeof(struct ringprof_board),
				     RINGPROF_CHANNEL_DATA + CHANNEL_SIZE };
static int files[FILES];
static struct ringprof_board *board;
static struct ringprof_channel *channel;
static uint64_t depth;
static uint16_t to_tell; /* the type of the next process record, or 0 */

static uint64_t drain(struct sample_source *source, struct record_sink *sink)
{
	struct ringprof_process process = {
		.record = { .type = to_tell, .time = clock_now, .id = 1, .pid = 1, .tid = 1 }
	};

	if (to_tell)
		sink->take(sink, 0, &process.record);
	for (uint64_t file = 0; to_tell == RINGPROF_RECORD_EXEC && file < FILES; file++) {
		struct ringprof_map map = { .record = process.record, .hold = file, .inode = file };

		map.record.type = RINGPROF_RECORD_MAP;
		map.record.flags = RINGPROF_MAP_FILE | RINGPROF_MAP_SHARED;
		sink->take(sink, 0, &map.record);
	}
	to_tell = 0;
	return now(source);
}

static int open_hold(struct sample_source *source, uint64_t hold, enum ringprof_file_action how,
		     char *path)
{
	(void)source, (void)how;
	*path = '\0';
	return dup(files[hold]);
}

static void *make_file(size_t which, uint64_t magic)
{
	files[which] = memfd_create("shared", 0);
	if (ftruncate(files[which], (off_t)sizes[which]))
		abort();

	struct ringprof_preamble *file =
		mmap(NULL, sizes[which], PROT_READ | PROT_WRITE, MAP_SHARED, files[which], 0);

	*file = (struct ringprof_preamble){ magic, RINGPROF_SDK_VERSION, 0 };
	return file;
}

/* Returns how many words it has then. */
static size_t tame(uint64_t *note, unsigned int type, size_t words)
{
	uint64_t number = words += RINGPROF_NOTE_FIELDS;

	if (type == RINGPROF_NOTE_LEAVE && depth) {
		number = --depth;
		words = 1;
	} else if (type >= RINGPROF_NOTE_ENTER && type <= RINGPROF_NOTE_LEAVE) {
		type = type == RINGPROF_NOTE_LEAVE ? RINGPROF_NOTE_ENTER : type;
		number = depth++;
		words = 2;
	} else {
		note[2] %= 4;
		*(char *)(note + RINGPROF_NOTE_FIELDS) = RINGPROF_FIELD_STRING;
		note[words - 1] = 0;
	}
	*note = *note << RINGPROF_NOTE_TICKS_SHIFT | number << RINGPROF_NOTE_NUMBER_SHIFT | type;
	return words;
}

/* Takes a byte that chooses, a byte for the length, and that many more. Returns how many in all. */
static size_t put_piece(const uint8_t *data, size_t size)
{
	size_t length = data[1] < size - 2 ? data[1] : size - 2, words = length / 8 + 2;
	uint64_t *note = (uint64_t *)channel + RINGPROF_CHANNEL_DATA / 8 +
			 channel->head % RINGPROF_CHUNK_WORDS(CHANNEL_SIZE);

	if (data[0] >= EXIT) {
		to_tell = RINGPROF_RECORD_EXIT;
	} else if (data[0] >= UNTAMED || data[0] < POLL) {
		memcpy(note, data + 2, length);
		channel->head += data[0] < POLL ? tame(note, 2 + data[0] % 9U, words) : words;
	} else if (data[0] >= INTO_HEADER) {
		memcpy((uint64_t *)channel + length % 9, data + 2, length);
	} else if (data[0] >= INTO_BOARD) {
		char *parts[] = { (char *)board, (char *)&board->dumps, (char *)board->switches,
				  board->catalog };

		memcpy(parts[data[0] % 4], data + 2, length);
	}
	return 2 + length;
}

static void record_input(const uint8_t *data, size_t size, int out)
{
	struct sample_source source = {
		.name = "fuzz",
		.settings = &(struct source_settings){ .buffer_size = CHANNEL_SIZE },
		.cpus = 1,
		.now = now,
		.start = start,
		.stop = stop,
		.drain = drain,
		.replay = replay,
		.open_hold = open_hold,
		.drop_hold = drop_hold
	};
	struct collector_settings settings = { .segment.command = (char *[]){ "fuzz", NULL },
					       .sdk.calls = true };
	struct child no_broker = { .socket = -1 };
	struct profile_writer *writer = profile_writer_create(out, "output");
	struct collector *collector =
		collector_create(&settings, &source, &no_broker, writer, ignore_warning, NULL);
	struct error error;

	channel->token = strtoull(strchr(collector_sdk_variable(collector), ' '), NULL, 16);
	if (!collector_start(collector, 0, &error) || !channel->preamble.seen_by)
		abort();
	for (size_t at = 0; at + 2 <= size; at += put_piece(data + at, size - at)) {
		if (data[at] < POLL || data[at] >= INTO_BOARD)
			continue;
		clock_now += data[at] == POLL ? 1000 * NS_PER_S : data[at] % 8 * 100 * NS_PER_MS;
		collector_enable(collector, "a*", data[at] % 2, &(size_t){ 0 });
		if (!collector_poll(collector, &error))
			abort();
	}
	collector_stop(collector);
	if (!collector_finish(collector, &error))
		abort();
	collector_destroy(collector);
	profile_writer_destroy(writer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int out = memfd_create("output", 0);

	clock_now = NS_PER_S;
	depth = 0;
	to_tell = RINGPROF_RECORD_EXEC;
	board = make_file(BOARD, RINGPROF_BOARD_MAGIC);
	channel = make_file(CHANNEL, RINGPROF_CHANNEL_MAGIC);
	record_input(data, size, out);
	munmap(board, sizes[BOARD]);
	munmap(channel, sizes[CHANNEL]);
	close(files[BOARD]);
	close(files[CHANNEL]);
	read_back(out);
	return 0;
}
