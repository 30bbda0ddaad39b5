// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <stdint.h>
#include <sys/param.h>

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

/*
 * For formats without weights: when to place the `index`th of `count` copies of a sample. They are
 * a period apart, or closer if they would otherwise pass `limit`, the time of what comes next.
 */
static inline uint64_t repeat_time(uint64_t time, uint64_t limit, uint64_t period, uint64_t index,
				   uint64_t count)
{
	uint64_t step = (limit - time) / count;

	return time + index * MIN(step, period);
}
