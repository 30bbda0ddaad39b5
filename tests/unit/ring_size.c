// SPDX-License-Identifier: GPL-2.0-only
#include "check.h"
#include "source/source.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

TEST(default_ring_is_4_mib_until_all_would_pass_256_mib)
{
	CHECK_INT(source_default_ring_size(1, 2 * GIB, false), 4 * MIB);
	CHECK_INT(source_default_ring_size(64, 16 * GIB, false), 4 * MIB);
	CHECK_INT(source_default_ring_size(65, 16 * GIB, false), 2 * MIB);
	CHECK_INT(source_default_ring_size(256, 16 * GIB, false), MIB);
}

TEST(default_rings_may_take_a_hundredth_of_a_large_memory)
{
	CHECK_INT(source_default_ring_size(256, 64 * GIB, false), 2 * MIB);
	CHECK_INT(source_default_ring_size(256, 1024 * GIB, false), 4 * MIB);
}

TEST(events_get_larger_rings_within_the_same_budget)
{
	CHECK_INT(source_default_ring_size(8, 16 * GIB, true), 32 * MIB);
	CHECK_INT(source_default_ring_size(64, 16 * GIB, true), 4 * MIB);
}

TEST(default_rings_shrink_on_a_small_machine)
{
	CHECK_INT(source_default_ring_size(8, 128 * MIB, false), 2 * MIB);
	CHECK_INT(source_default_ring_size(8192, GIB, false), RECORD_MIN_BUFFER);
}

TEST(default_rings_stay_within_their_budget)
{
	for (uint64_t memory = GIB; memory <= 4096 * GIB; memory *= 4) {
		for (uint64_t cpus = 1; cpus <= 4096; cpus++) {
			uint64_t size = source_default_ring_size(cpus, memory, false);

			CHECK(size >= RECORD_MIN_BUFFER && !(size & (size - 1)));
			CHECK(size * cpus <= 256 * MIB || size * cpus <= memory / 100);
		}
	}
}
