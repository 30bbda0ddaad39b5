// SPDX-License-Identifier: GPL-2.0-only
#include "source/module_rings.h"

#include "source/validate.h"

static const struct ringprof_record *ring_record(const struct rings *rings, const struct ring *ring)
{
	return (const struct ringprof_record *)(ring->data + (ring->tail & (rings->size - 1)));
}

/* Takes the ring's head and counts. Returns when it began to lose records, or UINT64_MAX. */
static uint64_t ring_read_control(struct ring *ring, uint64_t *tallies)
{
	static const enum tally tally_of[] = {
		[RINGPROF_COUNT_IDLE] = TALLY_IDLE,
		[RINGPROF_COUNT_RING_FULL] = TALLY_LOST_RING_FULL,
		[RINGPROF_COUNT_NESTED] = TALLY_LOST_NESTED,
		[RINGPROF_COUNT_LATE] = TALLY_LOST_LATE,
		[RINGPROF_COUNT_RECORDS] = TALLY_LOST_RECORDS,
		[RINGPROF_COUNT_HOLDS] = TALLY_LOST_FILES,
		[RINGPROF_COUNT_THREADS] = TALLY_LOST_THREADS,
	};
	uint64_t lost_at = UINT64_MAX;

	/* (C) in uapi/ringprof.h. */
	ring->head = __atomic_load_n(&ring->control->head, __ATOMIC_ACQUIRE);
	for (size_t i = 0; i < ARRAY_SIZE(tally_of); i++) {
		uint64_t count = __atomic_load_n(&ring->control->counts[i], __ATOMIC_ACQUIRE);

		if (count <= ring->counts[i])
			continue;
		tallies[tally_of[i]] += count - ring->counts[i];
		ring->counts[i] = count;
		if (i == RINGPROF_COUNT_RECORDS)
			lost_at =
				__atomic_load_n(&ring->control->records_lost_at, __ATOMIC_RELAXED);
	}
	return lost_at;
}

static void ring_consume(struct ring *ring, uint64_t size)
{
	ring->tail += size;
	/* (D) in uapi/ringprof.h. */
	__atomic_store_n(&ring->control->tail, ring->tail, __ATOMIC_RELEASE);
}

/* The time of the ring's next record, or UINT64_MAX. Nothing after a bad record can be found. */
static uint64_t ring_peek(const struct rings *rings, struct ring *ring, uint64_t *tallies)
{
	const struct ringprof_record *record = ring_record(rings, ring);
	uint64_t available = ring->head - ring->tail;

	if (!available)
		return UINT64_MAX;
	if (available <= rings->size && !(available % 8) &&
	    record_is_valid(record, MIN(available, rings->max_record)))
		return record->time;
	tallies[TALLY_LOST_READER]++;
	ring_consume(ring, available & ~UINT64_C(7));
	return UINT64_MAX;
}

/* Another CPU wrote the next record, so it is fetched while this one is unwound. gcc drops a call
 * to a function that does nothing else. */
static inline __attribute__((always_inline)) void prefetch_next(const struct rings *rings)
{
	/* Fetches into the first level of the cache have few buffers, and wait for each other. */
	enum { LINE_SIZE = 64, MOST_BYTES = 8192, SECOND_LEVEL = 2 };
	const struct merge_entry *next = merge_heap_second(&rings->heap);

	if (!next || next->time == UINT64_MAX)
		return;

	const struct ringprof_record *record = ring_record(rings, &rings->rings.items[next->ring]);

	for (size_t at = 0, size = MIN(record->size, MOST_BYTES); at < size; at += LINE_SIZE)
		__builtin_prefetch((const char *)record + at, 0, SECOND_LEVEL);
}

static uint64_t ring_read(void *context, size_t index, struct record_sink *sink)
{
	struct rings *rings = context;
	struct ring *ring = &rings->rings.items[index];
	const struct ringprof_record *record = ring_record(rings, ring);

	if (record->time >= rings->lost_at) {
		sink->mark_stale(sink);
		rings->lost_at = UINT64_MAX;
	}
	prefetch_next(rings);
	sink->take(sink, ring->cpu, record);
	ring_consume(ring, record->size);
	return ring_peek(rings, ring, sink->tallies);
}

void rings_drain(struct rings *rings, uint64_t until, struct record_sink *sink)
{
	rings->lost_at = UINT64_MAX;
	for (size_t i = 0; i < rings->rings.count; i++) {
		struct ring *ring = &rings->rings.items[i];
		uint64_t lost_at = ring_read_control(ring, sink->tallies);

		rings->lost_at = MIN(lost_at, rings->lost_at);
		merge_heap_add(&rings->heap, i, ring_peek(rings, ring, sink->tallies));
	}
	merge_heap_drain(&rings->heap, until, ring_read, rings, sink);
	if (rings->lost_at != UINT64_MAX)
		sink->mark_stale(sink);
}

void rings_deinit(struct rings *rings)
{
	vec_free(&rings->rings);
	merge_heap_deinit(&rings->heap);
}
