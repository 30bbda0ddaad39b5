// SPDX-License-Identifier: GPL-2.0-only
#include "source/validate.h"

#include <stdint.h>

#include "base/clock.h"

static bool pieces_are_valid(const uint8_t *next, const uint8_t *end)
{
	for (uint64_t lowest = 0; next < end;) {
		const struct ringprof_piece *piece = (const struct ringprof_piece *)next;
		size_t left = (size_t)(end - next);

		if (left < sizeof(*piece) || piece->size > left - sizeof(*piece) ||
		    piece->size % 8 || piece->address < lowest ||
		    piece->address > UINT64_MAX - piece->size)
			return false;
		lowest = piece->address;
		next += sizeof(*piece) + piece->size;
	}
	return true;
}

static bool sample_is_valid(const struct ringprof_sample *sample)
{
	size_t size = sample->record.size;

	if (size < sizeof(*sample) || sample->nr_kernel > RINGPROF_MAX_KERNEL_FRAMES ||
	    sample->detail_size % 8)
		return false;

	size_t fixed = sizeof(*sample) + sample->detail_size + sample->nr_kernel * sizeof(uint64_t);

	if (!(sample->record.flags & RINGPROF_SAMPLE_USER_STACK))
		return size >= fixed;
	fixed += sizeof(struct ringprof_user);
	return size >= fixed &&
	       pieces_are_valid((const uint8_t *)sample + fixed, (const uint8_t *)sample + size);
}

static bool syscall_is_valid(const struct ringprof_syscall *call, size_t size)
{
	size_t needed = sizeof(*call);

	for (size_t i = 0; size >= sizeof(*call) && i < sizeof(call->text_sizes) / sizeof(__u16);
	     i++)
		needed += call->text_sizes[i];
	return size >= needed;
}

static bool detail_is_valid(const struct ringprof_sample *sample)
{
	const struct ringprof_wait *wait = sample_detail(sample);
	const struct ringprof_hit *hit = sample_detail(sample);
	size_t size = sample->detail_size;

	switch (sample->record.type) {
	case RINGPROF_RECORD_WAIT:
		return size >= sizeof(*wait) && wait->state <= RINGPROF_WAIT_SHORT;
	case RINGPROF_RECORD_WAKE:
		return size >= sizeof(struct ringprof_wake);
	case RINGPROF_RECORD_SYSCALL:
		return !sample->nr_kernel && syscall_is_valid(sample_detail(sample), size);
	case RINGPROF_RECORD_EVENT:
		return size >= sizeof(*hit) && hit->data_size <= size - sizeof(*hit);
	default:
		return size >= sizeof(struct ringprof_thread_state);
	}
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
		return !record_is_event(record) ||
		       (sample_is_valid(sample) && detail_is_valid(sample));
	}
}
