// SPDX-License-Identifier: GPL-2.0-only
/* Frames in one process's generated code, named from its perf map or jitdump. */
#pragma once

#include "track/segment.h"

/* For the process of that record. A fork without names of its own uses those of `parent`. */
struct jit_frames *jit_frames_create(const struct ringprof_record *process, uint32_t inner_pid,
				     uint32_t uid, struct jit_frames *parent);
/* Gives up the creator's reference. */
void jit_frames_release(struct jit_frames *jit, struct segment *segment);

/* A JIT announces its dump by mapping it. Taking the dump ends the record's hold. */
bool jit_is_dump(const struct ringprof_map *map);
void jit_frames_take_dump(struct jit_frames *jit, struct segment *segment,
			  const struct ringprof_map *map);
/* The warning, a constant, for when there turns out to be no map or dump. */
void jit_frames_set_advice(struct jit_frames *jit, const char *advice);
void jit_frames_take_exit(struct jit_frames *jit, const struct ringprof_process *exit);

uint32_t jit_frames_find(struct jit_frames *jit, struct segment *segment, uint64_t address,
			 uint64_t time);
bool jit_frames_name_starts_with(struct jit_frames *jit, uint64_t address, uint64_t time,
				 const char *start);
/*
 * The last chance to name the frames so far, when the process or the segment ends. It reads all
 * that is left, since some runtimes write their names only at exit. `jit` may be NULL.
 */
void jit_frames_complete(struct jit_frames *jit, struct segment *segment);
