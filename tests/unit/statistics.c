// SPDX-License-Identifier: GPL-2.0-only
#include "profile/statistics.h"

#include <math.h>

#include "check.h"

static bool is_near(double actual, double expected, double tolerance)
{
	return fabs(actual - expected) <= tolerance * expected;
}

TEST(binomial_tails_equal_the_sums_of_their_terms)
{
	CHECK(is_near(binomial_p_value(10, 0, 0.5), 2.0 / 1024, 1e-9));
	CHECK(is_near(binomial_p_value(2, 8, 0.5), 2.0 * (1 + 10 + 45) / 1024, 1e-9));
	CHECK(is_near(binomial_p_value(1, 0, 0.01), 0.02, 1e-9));
	CHECK(binomial_p_value(5, 5, 0.5) == 1);
	CHECK(binomial_p_value(0, 0, 0.3) == 1);
}

TEST(large_counts_approach_the_normal_distribution)
{
	/* Three standard deviations. */
	CHECK(is_near(binomial_p_value(50015000, 49985000, 0.5), erfc(3 / sqrt(2)), 0.01));
	CHECK(is_near(student_p_value(3, INFINITY), erfc(3 / sqrt(2)), 0.03));
}

TEST(students_t_equals_its_closed_forms)
{
	CHECK(is_near(student_p_value(-5, 1), 1 - 2 * atan(5) / M_PI, 1e-9));
	CHECK(is_near(student_p_value(0.5, 2), 1 - 0.5 / sqrt(2.25), 1e-9));
	CHECK(student_p_value(0, 4) == 1);
}
