// SPDX-License-Identifier: GPL-2.0-only
/*
 * Does for perf events what the module's holds do: keeps each mapped file within reach. Perf gives
 * a mapping's path, device and inode. The file is sought at once, and kept open if it is that one.
 */
#pragma once

#include "base/hash.h"
#include "privsep/procfs.h"
#include "uapi/ringprof.h"

/* The owner sets the channel; the rest starts zeroed. */
struct perf_files {
	struct broker_channel *channel;
	struct map by_hold, by_inode; /* to struct held_file */
	/* A set of perf's and stat()'s numbers for one filesystem, hashed together. */
	struct map device_pairs;
	struct map stuck_devices; /* those whose server has failed to answer */
	uint64_t last_hold;
};

void perf_files_deinit(struct perf_files *files);

/* Fills in a map record, whose header already says which thread mapped it, and when. */
void perf_files_describe(struct perf_files *files, const struct proc_mapping *mapping,
			 struct ringprof_map *map);
/* As open_hold and drop_hold in struct sample_source. */
int perf_files_open(struct perf_files *files, uint64_t hold, char *path);
void perf_files_drop(struct perf_files *files, uint64_t hold);
