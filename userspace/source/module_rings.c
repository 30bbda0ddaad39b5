// SPDX-License-Identifier: GPL-2.0-only
#include "source/module_rings.h"

#include "source/validate.h"

static const struct ringprof_record *ring_record(const struct rings *rings, const struct ring *ring)
{
	return (const struct ringprof_record *)(ring->data + (ring->tail & (rings->size - 1)));
}

/* Takes the ring's head and counts. Returns when it began to lose records, if it has. */
static uint64_t ring_look(struct ring *ring, uint64_t *tallies)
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
	    record_is_valid(record, available < rings->max_record ? available : rings->max_record))
		return record->time;
	tallies[TALLY_LOST_READER]++;
	ring_consume(ring, available & ~UINT64_C(7));
	return UINT64_MAX;
}

void rings_drain(struct rings *rings, uint64_t until, struct record_sink *sink)
{
	/* The sink may ask for more replays meanwhile; those wait for the next drain. */
	struct bytes replayed = rings->replayed;
	uint64_t lost_at = UINT64_MAX;
	size_t replayed_at = 0;

	rings->replayed = rings->draining;
	rings->replayed.count = 0;
	rings->draining = replayed;

	vec_for_each(ring, &rings->rings) {
		uint64_t ring_lost_at = ring_look(ring, sink->tallies);
		uint64_t time = ring_peek(rings, ring, sink->tallies);

		lost_at = ring_lost_at < lost_at ? ring_lost_at : lost_at;
		if (time <= until)
			order_add(&rings->order, (uint32_t)(ring - rings->rings.items), time);
	}
	while (rings->order.count) {
		struct ring *ring = &rings->rings.items[rings->order.items[0].stream];
		const struct ringprof_record *record = ring_record(rings, ring);

		if (replayed_at < replayed.count)
			sink_take_replayed(sink, &replayed, record->time, &replayed_at);
		if (record->time >= lost_at) {
			sink->mark_stale(sink);
			lost_at = UINT64_MAX;
		}
		sink->take(sink, ring->cpu, record);
		ring_consume(ring, record->size);

		uint64_t time = ring_peek(rings, ring, sink->tallies);

		if (time <= until)
			order_advance(&rings->order, time);
		else
			order_remove(&rings->order);
	}
	sink_take_replayed(sink, &replayed, UINT64_MAX, &replayed_at);
	if (lost_at != UINT64_MAX)
		sink->mark_stale(sink);
}

void rings_deinit(struct rings *rings)
{
	vec_free(&rings->rings);
	vec_free(&rings->replayed);
	vec_free(&rings->draining);
	vec_free(&rings->order);
}
