// SPDX-License-Identifier: GPL-2.0-only
/* Sets of tracepoint probes, which are attached and detached together. */
#include "probes.h"

static void probes_detach_before(const struct ringprof_probe *probes,
				 const struct ringprof_probe *end, void *data)
{
	for (; probes != end && probes->name; probes++)
		tracepoint_probe_unregister(probes->tracepoint, probes->function, data);
	tracepoint_synchronize_unregister();
}

int ringprof_probes_attach(const struct ringprof_probe *probes, void *data)
{
	const struct ringprof_probe *probe;

	for (probe = probes; probe->name; probe++) {
		int err = tracepoint_probe_register(probe->tracepoint, probe->function, data);

		if (err) {
			probes_detach_before(probes, probe, data);
			return err;
		}
	}
	return 0;
}

/* None is running with this data when it returns. */
void ringprof_probes_detach(const struct ringprof_probe *probes, void *data)
{
	probes_detach_before(probes, NULL, data);
}

static void __init probes_note_tracepoint(struct tracepoint *tracepoint, void *probes)
{
	struct ringprof_probe *probe;

	for (probe = probes; probe->name; probe++) {
		if (!strcmp(tracepoint->name, probe->name))
			probe->tracepoint = tracepoint;
	}
}

/* These tracepoints are not exported, but they can be listed. */
int __init ringprof_probes_find(struct ringprof_probe *probes)
{
	for_each_kernel_tracepoint(probes_note_tracepoint, probes);
	for (; probes->name; probes++) {
		if (!probes->tracepoint) {
			pr_err("ringprof: this kernel has no tracepoint %s\n", probes->name);
			return -ENOENT;
		}
	}
	return 0;
}
