// SPDX-License-Identifier: GPL-2.0-only
/* Linked three times into one library, each time with another name for UNIT. */
#ifndef UNIT
#define UNIT unit
#endif

long outside(long value);

static inline long inner(long value)
{
	return value < 0 ? outside(-value) : outside(value) * 3;
}

static inline long outer(long value)
{
	return inner(value) + inner(value ^ 5);
}

long UNIT(long count)
{
	long sum = 0;

	while (count--)
		sum += outer(count + sum);
	return sum;
}
