/* SPDX-License-Identifier: MIT */
/*
 * What a program and a recorder share. Programs include <ringprof/sdk.h>, not this.
 *
 * Each executable or shared object that uses the SDK has a BOARD, on which up to four recorders
 * take a SEAT and say what they want. Each thread that has something to tell a recorder makes a
 * CHANNEL to it: a queue with one writer and one reader. Boards and channels are memfds of one
 * name, sealed against shrinking; mapping one is what announces it. Neither side trusts what it
 * reads.
 *
 * Within one version things are only added: flags, note and field types, and meanings for reserved
 * members. A recorder goes on reading every version that was ever released.
 */
#ifndef RINGPROF_LAYOUT_H
#define RINGPROF_LAYOUT_H

#include <stdint.h>

#define RINGPROF_SDK_VERSION 1
#define RINGPROF_SDK_FILE "ringprof-sdk"
/* "VERSION TOKEN FLAGS CHANNEL_SIZE MAX_DEPTH PID RULES" fills a new board's first seat. */
#define RINGPROF_SDK_VARIABLE "RINGPROF_SDK"

#define RINGPROF_BOARD_MAGIC UINT64_C(0x6472616f62707289)
#define RINGPROF_CHANNEL_MAGIC UINT64_C(0x6e6e616863707289)
#define RINGPROF_LABEL_MAGIC UINT64_C(0xb1abe1c97f3d6a01) /* its last byte is the version */

enum {
	RINGPROF_SEATS = 4,
	RINGPROF_RULES_SIZE = 2008,
	RINGPROF_SWITCHES = 256,
	RINGPROF_CATALOG_SIZE = 118 * 1024 - 64,
	RINGPROF_LEASE_SECONDS = 10,
	RINGPROF_SHORTEST_STALL = 10000000, /* nanoseconds */
	RINGPROF_CHANNEL_DATA = 4096,	    /* where the chunks start */
	RINGPROF_MIN_CHANNEL = 64 << 10,
	RINGPROF_MAX_CHANNEL = 256 << 20,
	RINGPROF_MAX_CHUNKS = 256,
	RINGPROF_MIN_CHUNK = 8 << 10,
	RINGPROF_MAX_NOTE_WORDS = 128,
	RINGPROF_MAX_CALL_DEPTH = 65535,
	RINGPROF_LABEL_SIZE = 100
};

/* How a board and a channel start. */
struct ringprof_preamble {
	uint64_t magic;
	uint32_t version;
	uint32_t seen_by; /* a bit for each seat whose recorder has opened this memfd */
};

enum {
	RINGPROF_SEAT_TSC = 1,	 /* ticks are the processor's; else CLOCK_MONOTONIC's nanoseconds */
	RINGPROF_SEAT_KNOCK = 2, /* the recorder uses perf events: wait until it opens each memfd */
	RINGPROF_SEAT_CALLS = 4,
	RINGPROF_SEAT_ASLEEP = 8 /* the recorder is not sampling yet; ringprof_resume() waits */
};

struct ringprof_seat {
	uint64_t token;	  /* names a recorder; 0 for a free seat */
	uint64_t lease;	  /* the time() after which the recorder counts as dead */
	uint64_t dropped; /* events of threads that could not make a channel */
	uint32_t flags;
	uint32_t channel_size; /* a power of two */
	uint32_t max_depth;    /* of calls */
	uint32_t pid;	       /* the recorder's, as it sees it */
	/* Lines of "+GLOB" or "-GLOB". The last one that matches a marker's name decides. */
	char rules[RINGPROF_RULES_SIZE];
};

struct ringprof_board {
	struct ringprof_preamble preamble;
	uint32_t watching;   /* a bit for each seat that is taken */
	uint32_t marking;    /* a bit for each seat that wants markers */
	uint32_t generation; /* raised after any seat's rules change */
	uint32_t uses_tsc;
	uint64_t address; /* of this board, in the program */
	uint32_t dumps;	  /* how many the program has asked for */
	uint32_t switch_count;
	uint32_t catalog_size;
	uint32_t reserved[3];
	struct ringprof_seat seats[RINGPROF_SEATS];
	/* The latest pauses and resumptions, by their number: ticks * 2, plus 1 for a pause. */
	uint64_t switches[RINGPROF_SWITCHES];
	/*
	 * A string for each marker in the source: m, e, s or c for a mark, event, span or counter,
	 * and then its name as written.
	 */
	char catalog[RINGPROF_CATALOG_SIZE];
};

/*
 * Notes go into equal chunks, from the first on. The writer always goes on to the lowest chunk that
 * is free, so a large channel takes memory and page faults only as far as the reader falls behind.
 * Head and tail count 8-byte words, a chunk's unused end included, and are stored with release
 * order.
 */
struct ringprof_channel {
	struct ringprof_preamble preamble;
	uint64_t token;
	uint32_t tid; /* as the program sees it; 0 for its first thread */
	uint32_t has_ended;
	uint64_t beat;	       /* the ticks of the last heartbeat; 0 while none is due */
	uint64_t dropped;      /* events */
	uint64_t dropped_ends; /* those of them that would have ended a span */
	/* When a return was last dropped: the head << 16, plus how many calls stayed open. */
	uint64_t open_calls;
	uint64_t head;
	uint64_t head_padding[7];
	uint64_t tail; /* only the recorder writes it */
	uint64_t tail_padding[7];
	uint64_t free_at[RINGPROF_MAX_CHUNKS]; /* a chunk is free once the tail has reached this */
};

#define RINGPROF_CHUNK_WORDS(channel_size)                            \
	(((channel_size) / RINGPROF_MAX_CHUNKS > RINGPROF_MIN_CHUNK ? \
		  (channel_size) / RINGPROF_MAX_CHUNKS :              \
		  (uint32_t)RINGPROF_MIN_CHUNK) /                     \
	 8)

/*
 * A note is one message in a channel: a run of words within one chunk. Its first word has the type
 * in bits 0-3, a number in bits 4-19, and the low 44 bits of the ticks above them.
 *
 * In the three notes of calls the number is the depth, from 0. A call that is still open at that
 * depth or below it was dropped. In the notes after them it is their length in words.
 */
enum {
	RINGPROF_NOTE_JUMP = 1, /* ends a chunk; the number is that of the next */
	RINGPROF_NOTE_ENTER,	/* then the function's address, with the CPU in bits 48-63 */
	RINGPROF_NOTE_INHERIT,	/* the same, for a call that the parent process made */
	RINGPROF_NOTE_LEAVE,
	/* The rest go on with the CPU and one more word. Then come fields, the name first. */
	RINGPROF_NOTE_MARK,
	RINGPROF_NOTE_COUNTER,
	RINGPROF_NOTE_BEGIN, /* of a span, which the word identifies */
	RINGPROF_NOTE_END,
	RINGPROF_NOTE_STALL /* the word has the ticks of the earlier beat */
};

enum { RINGPROF_NOTE_NUMBER_SHIFT = 4, RINGPROF_NOTE_TICKS_SHIFT = 20, RINGPROF_NOTE_FIELDS = 3 };

/* A field is a byte for its type, its name and a zero, then 8 bytes or a string and a zero. */
enum {
	RINGPROF_FIELD_END,
	RINGPROF_FIELD_INT,
	RINGPROF_FIELD_UINT,
	RINGPROF_FIELD_HEX,
	RINGPROF_FIELD_DOUBLE,
	RINGPROF_FIELD_STRING
};

/* A label lives in its function's frame, so each copy of the stack brings it to the recorder. */
struct ringprof_label {
	uint64_t tag;	 /* while in scope: its own address ^ RINGPROF_LABEL_MAGIC */
	uint64_t caller; /* the frame's return address, to detect a label that longjmp left */
	uint64_t site;	 /* an address in the code that set it, or 0 */
	uint32_t serial; /* orders the labels of one frame */
	char text[RINGPROF_LABEL_SIZE];
} __attribute__((aligned(8)));

#endif
