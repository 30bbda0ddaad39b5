// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns the notes that one thread of a program writes into events. The SDK calls the queue's
 * shared memory a channel.
 *
 * The program can change its channel at any moment, so each word is read once, and checked after
 * that. A channel that is found damaged is read no further.
 */
#pragma once

#include "sdk_reader/board.h"
#include "sdk_reader/ticks.h"
#include "track/user_frames.h"

/* A time during which the whole recording was paused. */
struct pause_interval {
	uint64_t paused_at, resumed_at;
};

/* What all queues share. */
struct note_reader {
	struct segment *segment;
	struct user_frames *frames;
	struct ticks ticks;
	uint64_t min_duration; /* shorter calls are left out */
	uint64_t began;
	VEC(struct pause_interval) gaps; /* in time order */
	bool wants_calls, has_seen_calls;
};

struct note_queue {
	struct ringprof_channel *shared;
	uint64_t words, chunk_words;
	struct tracked_process *process;
	struct ringprof_record identity;
	uint64_t inode;

	uint64_t tail, dropped;
	uint64_t abandoned_spans;
	uint64_t chunk;		/* the word at which the tail's chunk starts */
	uint64_t time;		/* of the last note */
	uint64_t stall_from;	/* any stall before this has been recorded */
	uint64_t longest_stall; /* of those that have ended; whoever uses it resets it */
	bool is_damaged;

	/* `thread`, and the stacks of the open calls, hold in the segment with this number. */
	uint64_t segment_number;
	uint32_t thread;
	/* The mappings for which the queue's cache of frames by address holds. */
	uint64_t space_digest;
	/* These are fetched once for each batch of notes. The kind is -1 until a call has ended. */
	struct map *frames_by_address, *call_stacks;
	int call_kind;
	VEC(struct open_call) calls;
	VEC(struct open_span) spans;
};

/* Takes over the mapping, which has `size` bytes of chunks. */
struct note_queue *note_queue_create(const struct note_reader *reader,
				     struct tracked_process *process,
				     const struct ringprof_map *map,
				     struct ringprof_channel *shared, size_t size);
void note_queue_destroy(struct note_reader *reader, struct note_queue *queue);

/* Reads notes up to a time. Returns true if it stopped only because it had read `most`. */
bool note_queue_read(struct note_reader *reader, struct note_queue *queue, uint64_t until,
		     size_t most);
/* Whether the thread is gone, and has left nothing unread. */
bool note_queue_has_ended(const struct note_queue *queue);
/* How long the thread has gone without a heartbeat, at that time. */
uint64_t note_queue_silence(const struct note_reader *reader, const struct note_queue *queue,
			    uint64_t time);
/* Records the stall in progress, if there is one. */
void note_queue_cut_stall(struct note_reader *reader, struct note_queue *queue, uint64_t time);
/* Records the calls and spans that are still open, as ending then. */
void note_queue_finish(struct note_reader *reader, struct note_queue *queue, uint64_t time);

/* Counts what a program claims to have dropped since `*counted`. False if that is impossible. */
bool note_queue_count_drops(struct note_reader *reader, uint64_t dropped, uint64_t *counted);
