// SPDX-License-Identifier: GPL-2.0-only
/* Copies entries from one profile to another, each once, with all that they refer to. */
#pragma once

#include "profile/profile.h"

struct copier {
	const struct profile *from; /* must not grow meanwhile */
	struct profile *to;
	/* The copies' indexes plus one. The caller may fill in `threads`. */
	uint32_t *strings, *frames, *stacks, *threads, *field_lists;
	bool shares_frames;
	struct stack *stack;
};

/* If it `shares_frames`, a frame that `to` has is used again, and so is a stack of such frames. */
void copier_init(struct copier *copier, const struct profile *from, struct profile *to,
		 bool shares_frames);
void copier_deinit(struct copier *copier);

/* Each takes an index in `from`, and gives one in `to`. */
string_id copy_string(struct copier *copier, string_id id);
uint32_t copy_origin(struct copier *copier, uint32_t id);
uint32_t copy_process(struct copier *copier, uint32_t id);
uint32_t copy_thread(struct copier *copier, uint32_t id);
uint32_t copy_stack(struct copier *copier, uint32_t id);
uint32_t copy_fields(struct copier *copier, uint32_t id);
uint16_t copy_kind(struct copier *copier, uint32_t id);
