// SPDX-License-Identifier: GPL-2.0-only
#include <kunit/test.h>

#include "module/config.c"

static const struct ringprof_config plain = {
	.abi_version = RINGPROF_ABI_VERSION,
	.frequency = 1000,
	.stack_size = SZ_256K,
	.ring_size = SZ_4M,
};

#define EXPECT_CHECK(field, value, result) do {						\
	struct ringprof_config config = plain;						\
											\
	config.field = (value);								\
	KUNIT_EXPECT_EQ(test, ringprof_config_check(&config, 1, SZ_4G), result);	\
} while (0)

static void limits_are_inclusive(struct kunit *test)
{
	EXPECT_CHECK(frequency, 0, 0);
	EXPECT_CHECK(frequency, 20000, 0);
	EXPECT_CHECK(frequency, 20001, -EINVAL);
	EXPECT_CHECK(stack_size, SZ_4K - 1, -EINVAL);
	EXPECT_CHECK(stack_size, SZ_4K, 0);
	EXPECT_CHECK(stack_size, SZ_1M, 0);
	EXPECT_CHECK(stack_size, SZ_1M + 1, -EINVAL);
	EXPECT_CHECK(ring_size, 0, -EINVAL);
	EXPECT_CHECK(ring_size, SZ_32K, -EINVAL);
	EXPECT_CHECK(ring_size, SZ_64K, 0);
	EXPECT_CHECK(ring_size, 3 * SZ_1M, -EINVAL);
	EXPECT_CHECK(ring_size, SZ_256M, 0);
	EXPECT_CHECK(ring_size, SZ_512M, -EINVAL);
}

static void the_unknown_is_refused(struct kunit *test)
{
	EXPECT_CHECK(abi_version, RINGPROF_ABI_VERSION + 1, -EPROTO);
	EXPECT_CHECK(flags, RINGPROF_ONLY_TRACKED | RINGPROF_ONLY_CGROUP | RINGPROF_OTHER_STACKS, 0);
	EXPECT_CHECK(flags, BIT(31), -EINVAL);
	EXPECT_CHECK(unwind, RINGPROF_UNWIND_COPY, 0);
	EXPECT_CHECK(unwind, RINGPROF_UNWIND_COPY + 1, -EINVAL);
	EXPECT_CHECK(reserved[ARRAY_SIZE(plain.reserved) - 1], 1, -EINVAL);
}

static void rings_take_at_most_a_quarter_of_memory(struct kunit *test)
{
	KUNIT_EXPECT_EQ(test, ringprof_config_check(&plain, 64, SZ_1G), 0);
	KUNIT_EXPECT_EQ(test, ringprof_config_check(&plain, 65, SZ_1G), -E2BIG);
	/* In 32 bits this product is 0. */
	KUNIT_EXPECT_EQ(test, ringprof_config_check(&plain, 1024, SZ_1G), -E2BIG);
}

static void the_largest_record_is_whole_pages_of_half_a_ring(struct kunit *test)
{
	struct ringprof_config config = plain;

	config.stack_size = SZ_256K + 1;
	KUNIT_EXPECT_EQ(test, ringprof_config_max_record(&config), (256 + 4 + 128 + 16) * SZ_1K);
	config.ring_size = SZ_64K;
	KUNIT_EXPECT_EQ(test, ringprof_config_max_record(&config), SZ_32K);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(limits_are_inclusive),
	KUNIT_CASE(the_unknown_is_refused),
	KUNIT_CASE(rings_take_at_most_a_quarter_of_memory),
	KUNIT_CASE(the_largest_record_is_whole_pages_of_half_a_ring),
	{}
};

static struct kunit_suite suite = { .name = "ringprof-config", .test_cases = cases };
kunit_test_suite(suite);

MODULE_DESCRIPTION("Unit tests of the ringprof module");
MODULE_LICENSE("GPL");
