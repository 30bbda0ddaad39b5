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

struct recorder_gap {
	uint64_t paused_at, resumed_at;
};

/* What all of a recorder's channels share. */
struct channel_reader {
	struct capture *capture;
	struct tasks *tasks;
	struct ticks ticks;
	struct call_stacks stacks;
	uint32_t kinds[NOTE_KINDS]; /* in the open segment, plus one */
	uint64_t segment;	    /* how many have begun */
	uint64_t began;
	uint64_t longest_stall;
	size_t rebuilt_bytes; /* of the open segment's stacks: those of calls that were open before
			       */
	VEC(struct recorder_gap) gaps; /* in time order */
	bool has_seen_calls;
};

struct channel {
	struct ringprof_channel *shared;
	uint64_t words, chunk_words;
	struct task *task;
	struct ringprof_record identity;
	uint64_t inode;

	uint64_t tail, dropped;
	uint64_t forgotten_spans;
	uint64_t chunk;	     /* the word at which the tail's chunk starts */
	uint64_t time;	     /* of the last note */
	uint64_t stall_from; /* any stall before this has been recorded */
	bool is_damaged;

	uint32_t thread;
	uint64_t segment, space_version; /* in which these two, and the open calls' stacks, hold */
	struct map frames;		 /* from a function's address to its frame plus one */
	VEC(struct open_call) calls;
	VEC(struct open_span) spans;
};

void channel_reader_init(struct channel_reader *reader, struct samples *samples);
void channel_reader_deinit(struct channel_reader *reader);
void channel_reader_begin_segment(struct channel_reader *reader);

/* Takes over the mapping, which has `size` bytes of chunks. */
struct channel *channel_create(const struct channel_reader *reader, struct task *task,
			       const struct ringprof_map *map, struct ringprof_channel *shared,
			       size_t size);
void channel_destroy(struct channel *channel);

/* Reads notes up to a time. Returns true if it stopped only because it had read `most`. */
bool channel_read(struct channel_reader *reader, struct channel *channel, uint64_t until,
		  size_t most);
/* Whether the thread is gone, and has left nothing unread. */
bool channel_has_ended(const struct channel *channel);
/* For how long the thread's next heartbeat has been due, by that time. */
uint64_t channel_silence(const struct channel_reader *reader, const struct channel *channel,
			 uint64_t time);
/* Records the stall in progress, if there is one. */
void channel_cut_stall(struct channel_reader *reader, struct channel *channel, uint64_t time);
/* Records the calls and spans that are still open, as ending then. */
void channel_finish(struct channel_reader *reader, struct channel *channel, uint64_t time);

/* Counts what a program says that it has dropped since `*counted`. False if that cannot be true. */
bool channel_count_drops(struct channel_reader *reader, uint64_t dropped, uint64_t *counted);
