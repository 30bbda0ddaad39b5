// SPDX-License-Identifier: GPL-2.0-only
/* Kernel names from /proc/kallsyms, which is slow to read and so is read when first needed. */
#pragma once

#include "source/source.h"

/* The owner sets the first two members; the rest start zeroed. */
struct perf_kernel {
	struct sample_source *source; /* gets the anchor, or a warning */
	struct opener *opener;
	struct kallsyms *kallsyms; /* NULL if hidden */
	uint64_t read_at;
	bool is_stale; /* BPF programs have come or gone since it was read */
	uint64_t softirq_entry;
};

void perf_kernel_deinit(struct perf_kernel *kernel);
/* Reads the list now, unless that has been done. */
void perf_kernel_prepare(struct perf_kernel *kernel);
bool perf_kernel_name(struct perf_kernel *kernel, uint64_t address, struct kernel_symbol *symbol);
bool perf_kernel_is_softirq(struct perf_kernel *kernel, const __u64 *addresses, size_t count);
