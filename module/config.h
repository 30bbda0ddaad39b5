/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_CONFIG_H
#define RINGPROF_CONFIG_H

#include "uapi/ringprof.h"

int ringprof_config_check(const struct ringprof_config *config, unsigned int cpus, u64 memory);
u32 ringprof_config_max_record(const struct ringprof_config *config);

#endif
