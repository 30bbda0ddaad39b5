// SPDX-License-Identifier: GPL-2.0-only
/* The order in which the records of the module's rings are delivered. */
#include "source/module_rings.h"

#include "base/clock.h"
#include "base/hash.h"
#include "check.h"

enum { CPUS = 20, RING_SIZE = 64 << 10, RECORDS = 1000, PROCESSES = 12, CHANGING = 4 };

union any_record {
	struct ringprof_record record;
	struct ringprof_process process;
	struct {
		struct ringprof_sample sample;
		struct ringprof_user user;
	};
};

struct delivery {
	struct ringprof_record record;
	unsigned int cpu;
};

static struct ringprof_control controls[CPUS];
static _Alignas(uint64_t) uint8_t data[CPUS][RING_SIZE + sizeof(union any_record)];
static struct rings rings;
static uint64_t tallies[TALLY_COUNT];
static VEC(struct delivery) delivered;

static void take(struct record_sink *sink, unsigned int cpu, const struct ringprof_record *record)
{
	(void)sink;
	vec_push(&delivered, (struct delivery){ *record, cpu });
}

static void mark_stale(struct record_sink *sink)
{
	(void)sink;
}

static void drain(uint64_t until)
{
	rings_drain(&rings, until, &(struct record_sink){ take, mark_stale, tallies });
}

/* Only the first few processes have other records than samples. */
static void fill_rings(uint64_t spacing)
{
	rings_deinit(&rings);
	rings = (struct rings){ .size = RING_SIZE, .max_record = sizeof(union any_record) };
	memset(controls, 0, sizeof(controls));
	memset(tallies, 0, sizeof(tallies));
	delivered.count = 0;
	for (unsigned int cpu = 0; cpu < CPUS; cpu++)
		vec_push(&rings.rings,
			 (struct ring){ .control = &controls[cpu], .data = data[cpu], .cpu = cpu });
	for (uint64_t time = 1; time <= RECORDS; time++) {
		uint64_t draw = hash_word(hash_word(time)), cpu = draw % CPUS;
		uint32_t id = 1 + draw / CPUS % PROCESSES, sort = draw / CPUS / PROCESSES % 8;
		union any_record *any = memset(data[cpu] + controls[cpu].head, 0, sizeof(*any));

		any->record = (struct ringprof_record){ .time = time * spacing,
							.id = id,
							.size = sizeof(*any),
							.type = RINGPROF_RECORD_SAMPLE };
		if (sort > 1)
			any->record.flags = RINGPROF_SAMPLE_USER_STACK;
		else if (sort && id <= CHANGING)
			any->record.type = RINGPROF_RECORD_EXEC;
		controls[cpu].head += sizeof(*any);
	}
}

static bool needs_its_turn(const struct ringprof_record *record)
{
	return record->id <= CHANGING || !(record->flags & RINGPROF_SAMPLE_USER_STACK);
}

/* Returns how many came before an earlier one. */
static size_t check_order(void)
{
	size_t early = 0;

	vec_for_each(first, &delivered) {
		bool is_early = false;

		for (const struct delivery *later = first + 1;
		     later < delivered.items + delivered.count; later++) {
			is_early |= later->record.time < first->record.time;
			CHECK(later->cpu != first->cpu || later->record.time > first->record.time);
		}
		CHECK(!is_early || !needs_its_turn(&first->record));
		early += is_early;
	}
	return early;
}

TEST(only_samples_of_processes_that_do_not_change_come_early)
{
	fill_rings(1);
	drain(RECORDS);
	CHECK_INT(delivered.count, RECORDS);
	CHECK(check_order() > RECORDS / 4);
}

TEST(a_sample_that_comes_early_is_not_from_after_the_drain)
{
	fill_rings(1);
	drain(RECORDS / 2);
	CHECK_INT(delivered.count, RECORDS / 2);
	vec_for_each(delivery, &delivered)
		CHECK(delivery->record.time <= RECORDS / 2);
	drain(RECORDS);
	CHECK_INT(delivered.count, RECORDS);
}

TEST(a_sample_is_at_most_a_tenth_of_a_second_early)
{
	uint64_t latest = 0;

	fill_rings(10 * NS_PER_MS);
	drain(UINT64_MAX - 1);
	CHECK(check_order() > 0);
	vec_for_each(delivery, &delivered) {
		CHECK(latest <= delivery->record.time + 100 * NS_PER_MS);
		latest = MAX(latest, delivery->record.time);
	}
}

TEST(all_keep_their_order_when_records_were_lost)
{
	fill_rings(1);
	controls[3].counts[RINGPROF_COUNT_RECORDS] = 1;
	controls[3].records_lost_at = RECORDS / 2;
	drain(RECORDS);
	CHECK_INT(delivered.count, RECORDS);
	CHECK_INT(check_order(), 0);
}

TEST(all_keep_their_order_beside_a_replayed_record)
{
	struct ringprof_process existing = { .record = { .time = RECORDS + 1,
							 .id = PROCESSES,
							 .size = sizeof(existing),
							 .type = RINGPROF_RECORD_EXISTING } };

	fill_rings(1);
	vec_append(&rings.heap.replayed, (const uint8_t *)&existing, sizeof(existing));
	drain(RECORDS);
	CHECK_INT(delivered.count, RECORDS + 1);
	CHECK_INT(check_order(), 0);
}

TEST(a_bad_sample_does_not_come_early)
{
	for (size_t bad = 1; bad < 10; bad++) {
		fill_rings(1);

		size_t after = controls[0].head / sizeof(union any_record) - bad;

		((union any_record *)data[0])[bad].sample.nr_kernel = UINT16_MAX;
		((union any_record *)data[0])[bad].record.type = RINGPROF_RECORD_SAMPLE;
		drain(RECORDS);
		CHECK_INT(delivered.count, RECORDS - after);
		CHECK_INT(tallies[TALLY_LOST_READER], 1);
	}
}
