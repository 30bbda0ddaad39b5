// SPDX-License-Identifier: GPL-2.0-only
/*
 * Turns the notes that one thread of a program writes into events.
 *
 * The program can change its channel at any moment, so each word is read once, and checked after
 * that. A channel that is found damaged is read no further.
 */
#pragma once

#include "sdk/ringprof/layout.h"
#include "sdk_reader/call_stacks.h"
#include "sdk_reader/ticks.h"

enum note_kind {
	NOTE_KIND_CALL,
	NOTE_KIND_MARKER,
	NOTE_KIND_COUNTER,
	NOTE_KIND_SPAN,
	NOTE_KIND_STALL,
	NOTE_KINDS
};

struct pause_interval {
	uint64_t paused_at, resumed_at;
};

/* What all of a recorder's channels share. */
struct note_reader {
	struct segment *segment;
	struct processes *processes;
	struct ticks ticks;
	struct call_stacks stacks;
	uint32_t kinds[NOTE_KINDS]; /* in the open segment, plus one */
	uint64_t segment_number;    /* how many have begun */
	uint64_t began;
	uint64_t longest_stall;
	size_t rebuilt_bytes; /* of the open segment's stacks: those of calls that were open before
			       */
	VEC(struct pause_interval) gaps; /* in time order */
	bool has_seen_calls;
};

struct note_queue {
	struct ringprof_channel *shared;
	uint64_t words, chunk_words;
	struct tracked_process *process;
	struct ringprof_record identity;
	uint64_t inode;

	uint64_t tail, dropped;
	uint64_t forgotten_spans;
	uint64_t chunk;	     /* the word at which the tail's chunk starts */
	uint64_t time;	     /* of the last note */
	uint64_t stall_from; /* any stall before this has been recorded */
	bool is_damaged;

	uint32_t thread;
	uint64_t segment_number,
		space_version; /* in which these two, and the open calls' stacks, hold */
	struct map frames;     /* from a function's address to its frame plus one */
	VEC(struct open_call) calls;
	VEC(struct open_span) spans;
};

void note_reader_init(struct note_reader *reader, struct samples *samples);
void note_reader_deinit(struct note_reader *reader);
void note_reader_begin_segment(struct note_reader *reader);

/* Takes over the mapping, which has `size` bytes of chunks. */
struct note_queue *note_queue_create(const struct note_reader *reader,
				     struct tracked_process *process,
				     const struct ringprof_map *map,
				     struct ringprof_channel *shared, size_t size);
void note_queue_destroy(struct note_queue *queue);

/* Reads notes up to a time. Returns true if it stopped only because it had read `most`. */
bool note_queue_read(struct note_reader *reader, struct note_queue *queue, uint64_t until,
		     size_t most);
/* Whether the thread is gone, and has left nothing unread. */
bool note_queue_has_ended(const struct note_queue *queue);
/* For how long the thread's next heartbeat has been due, by that time. */
uint64_t note_queue_silence(const struct note_reader *reader, const struct note_queue *queue,
			    uint64_t time);
/* Records the stall in progress, if there is one. */
void note_queue_cut_stall(struct note_reader *reader, struct note_queue *queue, uint64_t time);
/* Records the calls and spans that are still open, as ending then. */
void note_queue_finish(struct note_reader *reader, struct note_queue *queue, uint64_t time);

/* Counts what a program says that it has dropped since `*counted`. False if that cannot be true. */
bool note_queue_count_drops(struct note_reader *reader, uint64_t dropped, uint64_t *counted);
