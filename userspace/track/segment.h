// SPDX-License-Identifier: GPL-2.0-only
/* What every part of a recorder shares. Only the thread that drains the source may use it. */
#pragma once

#include "source/source.h"
#include "symbols/resolver.h"

struct segment {
	const struct record_options *options;
	struct sample_source *source;
	struct broker_channel channel;
	struct profile profile; /* the open segment */
	uint32_t origin;
	uint64_t epoch; /* a record's time plus this is a profile's */
	uint64_t now;	/* the source's time at the last drain */
	uint64_t round; /* how many drains there have been */
};

/* Goes into the profile, once. */
void segment_warn(struct segment *segment, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The thread of the events that belong to no process. */
uint32_t segment_machine_thread(struct segment *segment);
struct field segment_text_field(struct segment *segment, const char *name, const char *text);
/* One occurrence, without a stack. The time is the source's. */
void segment_add_instant(struct segment *segment, const char *kind, uint32_t thread, uint64_t time,
			 const struct field *fields, size_t count);

/* These leave directories out of a private recording. */
const char *segment_public_path(const struct segment *segment, const char *path);
uint32_t segment_add_module(struct segment *segment, enum module_kind kind, const char *path,
			    const char *build_id);
void segment_name_frame(struct segment *segment, uint32_t frame, const struct resolved *resolved);
