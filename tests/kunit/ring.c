// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/test.h>
#include <linux/sizes.h>

#include "module/ring.c"

#define SIZE		SZ_64K
#define LARGEST		SZ_16K

static DECLARE_WAIT_QUEUE_HEAD(readers);

static int setup(struct kunit *test)
{
	test->priv = kunit_kzalloc(test, sizeof(struct ringprof_ring), GFP_KERNEL);
	if (!test->priv)
		return -ENOMEM;
	return ringprof_ring_init(test->priv, SIZE, LARGEST, NUMA_NO_NODE, &readers);
}

static void teardown(struct kunit *test)
{
	if (test->priv)
		ringprof_ring_deinit(test->priv);
}

/* Writes a sample that stands for `periods`, or another record if that is 0. */
static bool put(struct ringprof_ring *ring, u32 size, u64 periods, u8 filling)
{
	struct ringprof_slot slot;

	if (periods ? !ringprof_ring_begin_sample(ring, size, periods, &slot) :
		      !ringprof_ring_begin_record(ring, size, &slot))
		return false;
	memset(slot.record + 1, filling, size - sizeof(*slot.record));
	ringprof_ring_commit(ring, &slot, size);
	return true;
}

static unsigned int fill(struct ringprof_ring *ring, u64 periods)
{
	unsigned int count = 0;

	while (count < 1000 && put(ring, SZ_1K, periods, 0))
		count++;
	return count;
}

static void records_stay_whole_across_the_wrap(struct kunit *test)
{
	struct ringprof_ring *ring = test->priv;
	u32 size = 5000, body = size - sizeof(struct ringprof_record);
	u64 time = 0;
	int i;

	for (i = 1; i < 60; i++) {
		u32 at = ring->control->tail % SIZE;
		struct ringprof_record *record = ring->data + at;

		KUNIT_ASSERT_TRUE(test, put(ring, size, 1, i));
		KUNIT_EXPECT_EQ(test, ring->control->head, i * size);
		KUNIT_EXPECT_EQ(test, record->size, size);
		KUNIT_EXPECT_GE(test, record->time, time);
		KUNIT_EXPECT_NULL(test, memchr_inv(record + 1, i, body));
		KUNIT_EXPECT_EQ(test, ((u8 *)ring->data)[(at + size - 1) % SIZE], i);
		time = record->time;
		ring->control->tail += size;
	}
}

static void a_full_ring_drops_samples_first_and_overwrites_nothing(struct kunit *test)
{
	struct ringprof_ring *ring = test->priv;

	KUNIT_ASSERT_TRUE(test, put(ring, SZ_1K, 1, 0xab));
	KUNIT_EXPECT_EQ(test, fill(ring, 1), 55);
	KUNIT_EXPECT_EQ(test, fill(ring, 0), 8);
	KUNIT_EXPECT_EQ(test, ring->control->head, SIZE);
	KUNIT_EXPECT_EQ(test, ((u8 *)ring->data)[SZ_1K - 1], 0xab);

	ring->control->tail = SZ_1K;
	KUNIT_EXPECT_EQ(test, fill(ring, 1), 0);
	KUNIT_EXPECT_EQ(test, fill(ring, 0), 1);
}

static void losses_are_counted_by_cause_and_in_periods(struct kunit *test)
{
	struct ringprof_ring *ring = test->priv;
	struct ringprof_control *control = ring->control;
	u64 first_loss;

	fill(ring, 0);
	first_loss = control->records_lost_at;
	KUNIT_EXPECT_NE(test, first_loss, 0);
	control->counts[RINGPROF_COUNT_RECORDS] = 77;
	fill(ring, 0);
	fill(ring, 4);
	fill(ring, 3);
	KUNIT_EXPECT_EQ(test, control->counts[RINGPROF_COUNT_RECORDS], 2);
	KUNIT_EXPECT_EQ(test, control->counts[RINGPROF_COUNT_RING_FULL], 7);
	KUNIT_EXPECT_EQ(test, control->counts[RINGPROF_COUNT_NESTED], 0);
	KUNIT_EXPECT_EQ(test, control->records_lost_at, first_loss);

	control->tail = SIZE;
	fill(ring, 0);
	KUNIT_EXPECT_GT(test, control->records_lost_at, first_loss);
}

static void a_nested_writer_gives_up(struct kunit *test)
{
	struct ringprof_ring *ring = test->priv;
	struct ringprof_slot slot;
	bool nested, interrupts_off;
	u64 head;

	KUNIT_ASSERT_TRUE(test, ringprof_ring_begin_record(ring, 128, &slot));
	nested = put(ring, 256, 2, 0) || put(ring, 256, 0, 0);
	interrupts_off = irqs_disabled();
	head = ring->control->head;
	ringprof_ring_commit(ring, &slot, 128);

	KUNIT_EXPECT_FALSE(test, nested);
	KUNIT_EXPECT_TRUE(test, interrupts_off && !irqs_disabled());
	KUNIT_EXPECT_EQ(test, head, 0);
	KUNIT_EXPECT_EQ(test, ring->control->counts[RINGPROF_COUNT_NESTED], 2);
	KUNIT_EXPECT_EQ(test, ring->control->counts[RINGPROF_COUNT_RECORDS], 1);
	KUNIT_EXPECT_TRUE(test, put(ring, 256, 1, 0));
	KUNIT_EXPECT_EQ(test, ring->control->head, 128 + 256);
}

static void a_wild_tail_means_full(struct kunit *test)
{
	static const u64 tails[] = { 3 * SIZE + 8, 2 * SIZE - 8, 0, U64_MAX, BIT_ULL(63),
				     3 * SIZE - BIT_ULL(32) };
	struct ringprof_ring *ring = test->priv;
	int i;

	ring->head = 3 * SIZE;
	for (i = 0; i < ARRAY_SIZE(tails); i++) {
		ring->control->tail = tails[i];
		KUNIT_EXPECT_FALSE(test, put(ring, 64, 0, 0));
	}
	ring->control->tail = 3 * SIZE;
	ring->control->head = 12345;
	KUNIT_EXPECT_TRUE(test, put(ring, 64, 0, 0));
	KUNIT_EXPECT_EQ(test, ring->control->head, 3 * SIZE + 64);
}

static void a_slot_is_aligned_and_within_the_mapping(struct kunit *test)
{
	struct ringprof_ring *ring = test->priv;
	struct ringprof_slot slot;

	KUNIT_EXPECT_FALSE(test, put(ring, LARGEST + 8, 0, 0));
	ring->head = SIZE - 8;
	ring->control->tail = ring->head - 3;
	KUNIT_ASSERT_TRUE(test, ringprof_ring_begin_record(ring, 64, &slot));
	memset(slot.record, 0, slot.room);
	ringprof_ring_commit(ring, &slot, slot.room);
	KUNIT_EXPECT_EQ(test, slot.used, 8);
	KUNIT_EXPECT_EQ(test, slot.room, LARGEST);
}

static void the_reader_is_wanted_from_an_eighth_on(struct kunit *test)
{
	struct ringprof_ring *ring = test->priv;

	put(ring, SIZE / 8 - 64, 1, 0);
	KUNIT_EXPECT_FALSE(test, ringprof_ring_wants_reader(ring));
	put(ring, 64, 1, 0);
	KUNIT_EXPECT_TRUE(test, ringprof_ring_wants_reader(ring));
	KUNIT_EXPECT_EQ(test, ring->woken_at, SIZE / 8);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(records_stay_whole_across_the_wrap),
	KUNIT_CASE(a_full_ring_drops_samples_first_and_overwrites_nothing),
	KUNIT_CASE(losses_are_counted_by_cause_and_in_periods),
	KUNIT_CASE(a_nested_writer_gives_up),
	KUNIT_CASE(a_wild_tail_means_full),
	KUNIT_CASE(a_slot_is_aligned_and_within_the_mapping),
	KUNIT_CASE(the_reader_is_wanted_from_an_eighth_on),
	{}
};

static struct kunit_suite suite = {
	.name = "ringprof-ring",
	.init = setup,
	.exit = teardown,
	.test_cases = cases,
};

kunit_test_suite(suite);
