// SPDX-License-Identifier: GPL-2.0-only
#pragma once

#include <stdint.h>
#include <stdlib.h>

static inline uint64_t any_number(void)
{
	return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ (uint64_t)random();
}

/* The limit may come from a configuration that was damaged on purpose, and be 0. */
static inline uint32_t below(uint32_t limit)
{
	return limit ? (uint32_t)random() % limit : 0;
}

#define ONE_OF(...)                                                                           \
	((const uint64_t[]){ __VA_ARGS__ })[below(sizeof((const uint64_t[]){ __VA_ARGS__ }) / \
						  sizeof(uint64_t))]
