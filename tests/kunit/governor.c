// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/test.h>

#include "module/governor.c"

#define FASTEST		(50 * NSEC_PER_USEC)

/* A made-up clock, for a timer that follows the floor as timer.c does. */
static u64 now;

static int setup(struct kunit *test)
{
	now = NSEC_PER_SEC;
	per_cpu(governors, 0) = (struct governor){ .window_start = now };
	return set_cpus_allowed_ptr(current, cpumask_of(0));
}

static u64 fire(u64 period, u64 cost, bool late)
{
	u64 floor = ringprof_governor_charge(now, now + cost, period, late);

	now += max(period, cost);
	return floor;
}

/* Returns the period that it has come to after that many seconds. */
static u64 run(u64 wanted, u64 cost, unsigned int seconds)
{
	u64 period = wanted, floor = this_cpu_ptr(&governors)->floor;
	u64 end = now + seconds * NSEC_PER_SEC;

	while (now < end) {
		for (period = wanted; period < floor;)
			period *= 2;
		floor = fire(period, cost, false);
	}
	return period;
}

static void under_a_quarter_nothing_changes(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, run(FASTEST, 12 * NSEC_PER_USEC, 1), FASTEST);
}

static void over_a_quarter_the_period_doubles_until_it_fits(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, run(FASTEST, 13 * NSEC_PER_USEC, 1), 2 * FASTEST);
	KUNIT_EXPECT_EQ(test, run(FASTEST, 150 * NSEC_PER_USEC, 1), 16 * FASTEST);
}

static void the_rate_returns_when_samples_get_cheap(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, run(FASTEST, 150 * NSEC_PER_USEC, 1), 16 * FASTEST);
	KUNIT_EXPECT_EQ(test, run(FASTEST, NSEC_PER_USEC, 1), FASTEST);
}

static void one_long_stay_is_forgiven_and_many_are_not(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, fire(NSEC_PER_MSEC, 200 * NSEC_PER_MSEC, true), 0);
	KUNIT_EXPECT_EQ(test, run(NSEC_PER_MSEC, NSEC_PER_USEC, 1), NSEC_PER_MSEC);
	KUNIT_EXPECT_GE(test, run(NSEC_PER_MSEC, 20 * NSEC_PER_MSEC, 3), 80 * NSEC_PER_MSEC);
}

static void a_new_session_does_not_lower_the_floor(struct kunit *test)
{
	u64 period = run(FASTEST, 150 * NSEC_PER_USEC, 1);
	int i;

	fire(FASTEST, 150 * NSEC_PER_USEC, false);
	for (i = 0; i < 100; i++)
		KUNIT_ASSERT_GE(test, fire(period, period, false), period);
}

static void a_timer_that_is_always_late_is_slowed(struct kunit *test)
{
	u64 floor = 0;
	int i;

	for (i = 0; i <= WINDOW / FASTEST; i++)
		floor = fire(FASTEST, 1, true);
	KUNIT_EXPECT_EQ(test, floor, 2 * FASTEST);
}

static void the_floor_has_a_ceiling(struct kunit *test)
{
	run(NSEC_PER_MSEC, 200 * NSEC_PER_MSEC, 10);
	KUNIT_EXPECT_EQ(test, this_cpu_ptr(&governors)->floor, HIGHEST_FLOOR);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(under_a_quarter_nothing_changes),
	KUNIT_CASE(over_a_quarter_the_period_doubles_until_it_fits),
	KUNIT_CASE(the_rate_returns_when_samples_get_cheap),
	KUNIT_CASE(one_long_stay_is_forgiven_and_many_are_not),
	KUNIT_CASE(a_new_session_does_not_lower_the_floor),
	KUNIT_CASE(a_timer_that_is_always_late_is_slowed),
	KUNIT_CASE(the_floor_has_a_ceiling),
	{}
};

static struct kunit_suite suite = {
	.name = "ringprof-governor",
	.init = setup,
	.test_cases = cases,
};

kunit_test_suite(suite);
