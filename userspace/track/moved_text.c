// SPDX-License-Identifier: GPL-2.0-only
#include "track/moved_text.h"

#include <unistd.h>

static bool has_same_bytes(struct segment *segment, const struct ringprof_map *map, int fd,
			   uint64_t bias)
{
	uint8_t found[BROKER_MAX_READ], wanted[sizeof(found)];

	for (uint64_t at = map->start; at < map->end; at += sizeof(found)) {
		struct memory_range range = { at, MIN(map->end - at, sizeof(found)) };

		if (pread(fd, wanted, range.size, (off_t)(at - bias)) != (ssize_t)range.size ||
		    broker_read(&segment->channel, map->record.pid, &range, 1, found) !=
			    (ssize_t)range.size ||
		    memcmp(found, wanted, range.size) != 0)
			return false;
	}
	return true;
}

const struct mapping *moved_text_find(struct processes *processes,
				      const struct tracked_process *process,
				      const struct ringprof_map *map)
{
	const uint64_t places[] = { map->start, map->start - 1, map->end };

	for (size_t i = 0; map->record.pid && i < ARRAY_SIZE(places); i++) {
		const struct mapping *mapping = address_space_find(&process->space, places[i]);

		if (!mapping || mapping->file->is_jit)
			continue;

		struct mapped_file *file = (struct mapped_file *)mapping->file;

		return files_open(processes->files, file, &map->record) &&
				       has_same_bytes(processes->segment, map, file->fd,
						      mapping->bias) ?
			       mapping :
			       NULL;
	}
	return NULL;
}
