// SPDX-License-Identifier: GPL-2.0-only
#include "source/module_rings.h"

#include "base/clock.h"
#include "source/validate.h"

/* How early a sample may come. What the reader keeps for a time, it keeps for far longer. */
#define LONGEST_LEAD (100 * NS_PER_MS)

static const struct ringprof_record *ring_record(const struct rings *rings, const struct ring *ring,
						 uint64_t position)
{
	return (const struct ringprof_record *)(ring->data + (position & (rings->size - 1)));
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
	const struct ringprof_record *record = ring_record(rings, ring, ring->tail);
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

/* Notes the process of one more record. Returns false at the ring's end, or at a bad record. */
static bool ring_scan(struct rings *rings, const struct ring *ring, uint64_t *scanned)
{
	const struct ringprof_record *record = ring_record(rings, ring, ring->tail + *scanned);
	uint64_t available = ring->head - ring->tail - *scanned;

	if (available - 1 >= rings->size || record->size - 1 >= available || record->size % 8)
		return false;
	if (record->type != RINGPROF_RECORD_SAMPLE)
		rings->keeps_order[record->id % ARRAY_SIZE(rings->keeps_order)] = true;
	*scanned += record->size;
	return true;
}

/* Each record tells where the next is, so rings take turns to wait for their memory together. */
static void scan(struct rings *rings)
{
	enum { TOGETHER = 16 };

	memset(rings->keeps_order, false, sizeof(rings->keeps_order));
	for (size_t first = 0; first < rings->rings.count; first += TOGETHER) {
		size_t end = MIN(first + TOGETHER, rings->rings.count);
		uint64_t scanned[TOGETHER] = { 0 }; /* bytes */

		for (bool has_more = true; has_more;) {
			has_more = false;
			for (size_t i = first; i < end; i++)
				has_more |= ring_scan(rings, &rings->rings.items[i],
						      &scanned[i - first]);
		}
	}
}

/* The record at a position, if it need not wait for its turn. It has not been checked yet. */
static const struct ringprof_record *find_overtaker(const struct rings *rings,
						    const struct ring *ring, uint64_t position,
						    uint64_t until)
{
	const struct ringprof_record *record = ring_record(rings, ring, position);

	return rings->may_overtake && position != ring->head && record->time <= until &&
			       record->type == RINGPROF_RECORD_SAMPLE &&
			       record->flags & RINGPROF_SAMPLE_USER_STACK &&
			       !rings->keeps_order[record->id % ARRAY_SIZE(rings->keeps_order)] ?
		       record :
		       NULL;
}

/* The record whose turn is next among the other rings, or NULL. */
static const struct ringprof_record *find_second(const struct rings *rings)
{
	const struct merge_entry *second = merge_heap_second(&rings->heap);

	if (!second || second->time == UINT64_MAX)
		return NULL;

	const struct ring *ring = &rings->rings.items[second->ring];

	return ring_record(rings, ring, ring->tail);
}

/*
 * Another CPU wrote the next record, so it is fetched while this one is unwound. gcc drops a call
 * to a function that does nothing else.
 */
static inline __attribute__((always_inline)) void prefetch(const struct ringprof_record *record)
{
	/*
	 * The cache's second level can have about so many lines under way, and its first fewer.
	 * Asking for more would mean waiting. The processor fetches the rest by itself.
	 */
	enum { LINE_SIZE = 64, MOST_BYTES = 40 * LINE_SIZE, SECOND_LEVEL = 2 };

	for (size_t at = 0, size = record ? MIN(record->size, MOST_BYTES) : 0; at < size;
	     at += LINE_SIZE)
		__builtin_prefetch((const char *)record + at, 0, SECOND_LEVEL);
}

static uint64_t ring_read(void *context, size_t index, struct record_sink *sink)
{
	struct rings *rings = context;
	struct ring *ring = &rings->rings.items[index];
	const struct ringprof_record *record = ring_record(rings, ring, ring->tail);
	uint64_t until = MIN(rings->until, record->time + LONGEST_LEAD), next_time;

	if (record->time >= rings->lost_at) {
		sink->mark_stale(sink);
		rings->lost_at = UINT64_MAX;
	}
	do {
		const struct ringprof_record *overtaker =
			find_overtaker(rings, ring, ring->tail + record->size, until);

		prefetch(overtaker ? overtaker : find_second(rings));
		sink->take(sink, ring->cpu, record);
		ring_consume(ring, record->size);
		next_time = ring_peek(rings, ring, sink->tallies);
		record = overtaker;
	} while (record && next_time != UINT64_MAX);
	return next_time;
}

void rings_drain(struct rings *rings, uint64_t until, struct record_sink *sink)
{
	rings->until = until;
	rings->lost_at = UINT64_MAX;
	for (size_t i = 0; i < rings->rings.count; i++) {
		struct ring *ring = &rings->rings.items[i];
		uint64_t lost_at = ring_read_control(ring, sink->tallies);

		rings->lost_at = MIN(lost_at, rings->lost_at);
		merge_heap_add(&rings->heap, i, ring_peek(rings, ring, sink->tallies));
	}
	/* Records that are lost or replayed may be any process's. */
	rings->may_overtake = rings->rings.count > 1 && rings->lost_at == UINT64_MAX &&
			      !rings->heap.replayed.count;
	if (rings->may_overtake)
		scan(rings);
	merge_heap_drain(&rings->heap, until, ring_read, rings, sink);
	if (rings->lost_at != UINT64_MAX)
		sink->mark_stale(sink);
}

void rings_deinit(struct rings *rings)
{
	vec_free(&rings->rings);
	merge_heap_deinit(&rings->heap);
}
