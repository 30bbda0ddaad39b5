/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_SAMPLE_H
#define RINGPROF_SAMPLE_H

#include "session.h"

bool ringprof_sample(struct ringprof_cpu *cpu, struct pt_regs *regs, u32 count);

#endif
