// SPDX-License-Identifier: GPL-2.0-only
/* Frames in the kernel. The source names them at once; lines follow if a vmlinux is found. */
#pragma once

#include "binary/elf_file.h"
#include "track/namer.h"

struct kernel_frames {
	struct segment *segment;
	struct namer *namer;
	struct named_file *vmlinux; /* NULL until lines are first wanted */
	char build_id[2 * BUILD_ID_MAX_BYTES + 1];
	uint32_t generation; /* an address in no module's code is looked up once in each */
	int events_fd;	     /* the kernel's count of device events, or negative */
	char events[24];     /* as last read */
	uint64_t core_in;    /* the number of the segment in which the core kernel is `core` */
	uint32_t core;
};

void kernel_frames_init(struct kernel_frames *frames, struct segment *segment, struct namer *namer);
void kernel_frames_deinit(struct kernel_frames *frames);

/* Takes addresses with the innermost first, and writes their frames with the outermost first. */
void kernel_frames_find(struct kernel_frames *frames, const __u64 *addresses, size_t count,
			uint32_t *found);

/* Modules and BPF programs come and go, and others take their addresses. Call this often. */
void kernel_frames_expire(struct kernel_frames *frames);
