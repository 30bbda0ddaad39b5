// SPDX-License-Identifier: GPL-2.0-only
/*
 * The segment that is being recorded: a profile, and the caches that hold indexes into it.
 *
 * Only the collector ends a segment, and only between records, so an index stays good for as long
 * as one record is being handled. To keep one for longer, put it into a segment_cache(), which ends
 * with the segment, or store the segment's number beside it. Only the collector's thread uses this.
 */
#pragma once

#include <sys/queue.h>

#include "source/source.h"

struct segment_settings {
	char **command;	  /* NULL, or arguments that end with NULL */
	const char *host; /* replaces the machine's name, unless NULL */
	char *tags;	  /* as in struct origin, or NULL */
	bool is_private;  /* see redact.h */
	bool tables_only; /* frames get no lines and no inlined functions */
	bool no_runtimes; /* no process's memory is read, but for its stacks */
};

/* An event that a later record will complete. Each new segment gets a copy of all that it names. */
struct held_event {
	LIST_ENTRY(held_event) link;
	struct event event;
	uint64_t note; /* its holder's */
};

struct segment {
	/* These last for the whole recording. */
	const struct segment_settings *settings;
	struct sample_source *source;
	struct broker_channel channel;
	int clock_fd;	/* readable once the wall clock has been set, or the machine has resumed */
	uint64_t epoch; /* a record's time plus this is a profile's; a step changes it */
	uint64_t now;	/* the source's time at the last drain */
	uint64_t round; /* how many drains there have been */
	VEC(struct past_epoch) past_epochs;
	VEC(struct declared_kind) declared_kinds;
	LIST_HEAD(, held_event) held;

	/* The rest start afresh with each segment. */
	uint64_t number; /* from 1 */
	uint64_t began;
	bool spans_step; /* of the wall clock */
	struct profile profile;
	uint32_t origin;
	struct map caches, constants, kinds;
	struct arena arena;   /* for what the caches point to */
	size_t carried_bytes; /* what the next segment would have to start with too */
};

/* Begins the first segment. */
void segment_init(struct segment *segment, const struct segment_settings *settings,
		  struct sample_source *source, struct child *broker);
void segment_deinit(struct segment *segment);
/* Frees the segment, which has been written, and begins the next. */
void segment_begin_next(struct segment *segment);
/* Estimates the memory that ending the segment would free, caches included. */
size_t segment_size(const struct segment *segment);

/* By how much the wall clock has jumped, if it has since the last call; or 0. */
int64_t segment_find_step(struct segment *segment);
/* Moves the epoch for all that comes after the last drain. */
void segment_take_step(struct segment *segment, int64_t step);
/* What the wall clock read at that time of the source. Later steps do not change the answer. */
uint64_t segment_wall_time(const struct segment *segment, uint64_t time);

/* For segment_cache() alone. */
struct map *segment_add_cache(struct segment *segment, const void *owner);

/* The map that `owner` has in this segment, which is empty at first. */
static inline struct map *segment_cache(struct segment *segment, const void *owner)
{
	struct map *cache = map_get_pointer(&segment->caches, (uintptr_t)owner);

	return cache ? cache : segment_add_cache(segment, owner);
}

/* For an owner that is freed before the recording ends, since its address may be used again. */
void segment_drop_cache(struct segment *segment, const void *owner);

/* The holder releases it, at the latest before segment_deinit(). */
struct held_event *segment_hold(struct segment *segment, struct event event, uint64_t note);
struct event segment_release(struct held_event *held);

/* These find a text by its address, so it must not change or go while the recording lasts. */
string_id segment_constant(struct segment *segment, const char *text);
uint16_t segment_kind(struct segment *segment, const char *name, enum measure measure);
/* Lists the kind in this segment and in all later ones, even if they have no such event. */
void segment_declare_kind(struct segment *segment, const char *name, enum measure measure);

/* In both, the name is such a constant. */
static inline struct field segment_field(struct segment *segment, const char *name,
					 enum field_type type, uint64_t value)
{
	return (struct field){ segment_constant(segment, name), type, value };
}

struct field segment_text_field(struct segment *segment, const char *name, const char *text);

/* Each warning goes into the profile once. */
void segment_warn(struct segment *segment, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* The thread of the events that belong to no process. */
uint32_t segment_machine_thread(struct segment *segment);
/* One occurrence, without a stack. The kind is a constant, and the time is the source's. */
void segment_add_instant(struct segment *segment, const char *kind, uint32_t thread, uint64_t time,
			 const struct field *fields, size_t count);
uint32_t segment_add_module(struct segment *segment, enum module_kind kind, const char *path,
			    const char *build_id);
/* A frame that stands for no instruction, such as a system call or a label. */
uint32_t segment_add_pseudo_frame(struct segment *segment, enum module_kind kind,
				  const char *module, uint64_t address, string_id name);
