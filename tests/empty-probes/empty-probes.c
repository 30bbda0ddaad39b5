// SPDX-License-Identifier: GPL-2.0-only
/* What any tracer of system calls costs every process: `make bench` measures ringprof against it. */
#include <linux/module.h>

#include "module/probes.c"

static void probe_nothing(void *data, struct pt_regs *regs, long value)
{
}

static struct ringprof_probe empty_probes[] = {
	{ "sys_enter", probe_nothing },
	{ "sys_exit", probe_nothing },
	{}
};

static int __init empty_probes_init(void)
{
	return ringprof_probes_find(empty_probes) ?: ringprof_probes_attach(empty_probes, NULL);
}

static void __exit empty_probes_exit(void)
{
	ringprof_probes_detach(empty_probes, NULL);
}

module_init(empty_probes_init);
module_exit(empty_probes_exit);
MODULE_DESCRIPTION("Empty probes on system calls");
MODULE_LICENSE("GPL");
