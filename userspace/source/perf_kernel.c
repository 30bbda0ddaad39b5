// SPDX-License-Identifier: GPL-2.0-only
#include "source/perf_kernel.h"

#include <unistd.h>

#include "base/clock.h"
#include "symbols/kallsyms.h"

#define REREAD_INTERVAL (10 * NS_PER_S)

void perf_kernel_deinit(struct perf_kernel *kernel)
{
	kallsyms_destroy(kernel->kallsyms);
	kernel->kallsyms = NULL;
}

static void read_list(struct perf_kernel *kernel)
{
	int fd = kernel->opener->open(kernel->opener, 0, "/proc/kallsyms");

	perf_kernel_deinit(kernel);
	kernel->read_at = clock_ns(CLOCK_MONOTONIC);
	kernel->is_stale = false;
	if (fd >= 0) {
		kernel->kallsyms = kallsyms_create(fd);
		close(fd);
	}
	if (!kernel->kallsyms) {
		kernel->source->warning = "kernel frames have no names: /proc/kallsyms hides them; "
					  "run as root, with kernel.kptr_restrict below 2";
		return;
	}
	kernel->source->kernel_anchor = kallsyms_address(kernel->kallsyms, "schedule");
	kernel->softirq_entry = kallsyms_address(kernel->kallsyms, "handle_softirqs");
	if (!kernel->softirq_entry)
		kernel->softirq_entry = kallsyms_address(kernel->kallsyms, "__do_softirq");
}

void perf_kernel_prepare(struct perf_kernel *kernel)
{
	if (!kernel->read_at)
		read_list(kernel);
}

static bool look_up(struct perf_kernel *kernel, uint64_t address, struct kernel_symbol *symbol)
{
	perf_kernel_prepare(kernel);
	return kernel->kallsyms && kallsyms_find(kernel->kallsyms, address, &symbol->name,
						 &symbol->module, &symbol->offset);
}

bool perf_kernel_name(struct perf_kernel *kernel, uint64_t address, struct kernel_symbol *symbol)
{
	struct kernel_symbol found;
	bool named = look_up(kernel, address, &found);

	if (kernel->is_stale && (!named || (found.module && !strcmp(found.module, "bpf")))) {
		if (clock_ns(CLOCK_MONOTONIC) - kernel->read_at < REREAD_INTERVAL)
			return false;
		read_list(kernel);
		named = look_up(kernel, address, &found);
	}
	if (named)
		*symbol = found;
	return named;
}

bool perf_kernel_is_softirq(struct perf_kernel *kernel, const __u64 *addresses, size_t count)
{
	enum { LONGER_THAN_THE_FUNCTION = 4096 };
	struct kernel_symbol symbol;

	perf_kernel_prepare(kernel);
	for (size_t i = 0; i < count; i++) {
		uint64_t offset = addresses[i] - kernel->softirq_entry;

		if (offset < LONGER_THAN_THE_FUNCTION && look_up(kernel, addresses[i], &symbol) &&
		    symbol.offset == offset)
			return true;
	}
	return false;
}
