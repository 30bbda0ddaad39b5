// SPDX-License-Identifier: GPL-2.0-only
#include "source/validate.h"

#include <stdint.h>

#include "base/clock.h"

static bool pieces_are_valid(const uint8_t *next, const uint8_t *end)
{
	while (next < end) {
		const struct ringprof_piece *piece = (const struct ringprof_piece *)next;
		size_t left = (size_t)(end - next);

		if (left < sizeof(*piece) || piece->size > left - sizeof(*piece) ||
		    piece->size % 8 || piece->address > UINT64_MAX - piece->size)
			return false;
		next += sizeof(*piece) + piece->size;
	}
	return true;
}

bool sample_is_valid(const struct ringprof_sample *sample)
{
	size_t size = sample->record.size;

	if (size < sizeof(*sample) || sample->nr_kernel > RINGPROF_MAX_KERNEL_FRAMES ||
	    sample->detail_size % 8)
		return false;

	size_t fixed = sizeof(*sample) + sample->detail_size + sample->nr_kernel * sizeof(uint64_t);

	if (!(sample->record.flags & RINGPROF_SAMPLE_USER_STACK))
		return size >= fixed;
	fixed += sizeof(struct ringprof_user);

	/* Its definitions are checked as they are read. */
	const struct ringprof_chain *chain = sample_chain(sample);

	if (chain &&
	    (size < fixed || chain->size % 8 ||
	     chain->size < sizeof(*chain) + chain->nr_nodes * sizeof(struct ringprof_node)))
		return false;
	fixed += chain ? chain->size : 0;
	return size >= fixed &&
	       pieces_are_valid((const uint8_t *)sample + fixed, (const uint8_t *)sample + size);
}

bool record_is_valid(const struct ringprof_record *record, size_t available)
{
	if (available < sizeof(*record) || record->size < sizeof(*record) ||
	    record->size > available || record->size % 8)
		return false;

	const struct ringprof_sample *sample = (const struct ringprof_sample *)record;
	const struct ringprof_map *map = (const struct ringprof_map *)record;
	const struct ringprof_process *process = (const struct ringprof_process *)record;

	switch (record->type) {
	case RINGPROF_RECORD_SAMPLE:
		return sample_is_valid(sample) && sample->count <= 2 * RINGPROF_MAX_FREQUENCY &&
		       sample->period <= 3600 * NS_PER_S;
	case RINGPROF_RECORD_MAP:
		return record->size >= sizeof(*map) && map->start < map->end;
	case RINGPROF_RECORD_FORK:
	case RINGPROF_RECORD_EXEC:
	case RINGPROF_RECORD_EXIT:
	case RINGPROF_RECORD_EXISTING:
		return record->size >= sizeof(*process) &&
		       process->command_size <= record->size - sizeof(*process);
	default:
		return true;
	}
}
