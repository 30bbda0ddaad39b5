// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <stdint.h>

/*
 * Turns a series of weights into whole counts for formats that have no fractions. What one count
 * gains or loses is carried to the next, so that any run of them adds up right to within one.
 */
struct rounding {
	uint64_t unit, carry;
};

static inline struct rounding rounding_start(uint64_t unit)
{
	return (struct rounding){ unit, unit / 2 };
}

static inline uint64_t rounding_next(struct rounding *rounding, uint64_t weight)
{
	uint64_t rest = rounding->carry + weight % rounding->unit;

	rounding->carry = rest % rounding->unit;
	return weight / rounding->unit + rest / rounding->unit;
}
