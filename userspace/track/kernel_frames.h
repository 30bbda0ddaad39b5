// SPDX-License-Identifier: GPL-2.0-only
/* Frames in the kernel. The source names them at once; lines follow if a vmlinux is found. */
#pragma once

#include "track/namer.h"

struct kernel_frames {
	struct segment *segment;
	struct namer *namer;
	struct named_file *vmlinux; /* NULL if lines are not wanted */
	char build_id[2 * 64 + 1];
	struct map trusted;	/* from an address to its frame plus one */
	struct map doubted;	/* the same, for frames to look at again before they are used */
	VEC(uint64_t) loadable; /* trusted addresses outside the core kernel */
};

void kernel_frames_init(struct kernel_frames *frames, struct segment *segment, struct namer *namer);
void kernel_frames_deinit(struct kernel_frames *frames);

uint32_t kernel_frames_add(struct kernel_frames *frames, uint64_t address);

static inline uint32_t kernel_frames_find(struct kernel_frames *frames, uint64_t address)
{
	uint64_t known = map_get(&frames->trusted, address);

	return known ? (uint32_t)(known - 1) : kernel_frames_add(frames, address);
}

/* Modules and BPF programs come and go, and others take their addresses. Call this often. */
void kernel_frames_doubt_loadable(struct kernel_frames *frames);
/* The frames so far belong to a profile that is finished. */
void kernel_frames_forget(struct kernel_frames *frames);
