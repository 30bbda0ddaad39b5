// SPDX-License-Identifier: GPL-2.0-only
/* The user registers in a perf sample. */
#pragma once

#include <asm/perf_regs.h>
#include <errno.h>
#include <stdbool.h>

#include "uapi/ringprof.h"

/* ax bx cx dx si di bp sp ip, then r8 to r15: a sample has them in this order. */
#define PERF_USER_REGISTERS (((2ULL << PERF_REG_X86_IP) - 1) | 0xffULL << PERF_REG_X86_R8)
enum { PERF_USER_REGISTER_COUNT = 17 };

static inline void perf_registers_translate(const uint64_t *from, struct ringprof_user *user)
{
	static const uint8_t place[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15 };

	for (size_t i = 0; i < PERF_USER_REGISTER_COUNT; i++)
		user->registers[place[i]] = from[i];
}

static inline uint64_t perf_registers_sp(const uint64_t *registers)
{
	return registers[PERF_REG_X86_SP];
}

/* The kernel sets ax to -ENOSYS when a system call begins, and to the result when it ends. */
static inline bool perf_registers_in_syscall(const uint64_t *registers)
{
	return registers[PERF_REG_X86_AX] == (uint64_t)-ENOSYS;
}
