/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_PROBES_H
#define RINGPROF_PROBES_H

#include <linux/tracepoint.h>

/* The functions below take an array of these, which ends with an empty one. */
struct ringprof_probe {
	const char *name;
	void *function;
	struct tracepoint *tracepoint;
};

int ringprof_probes_find(struct ringprof_probe *probes);
int ringprof_probes_attach(const struct ringprof_probe *probes, void *data);
void ringprof_probes_detach(const struct ringprof_probe *probes, void *data);

#endif
