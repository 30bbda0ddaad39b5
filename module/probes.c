// SPDX-License-Identifier: GPL-2.0-only
/* Sets of tracepoint probes, which are attached and detached together. */
#include <linux/sched/signal.h>

#include "probes.h"

#define LONGEST_WAIT (20 * HZ)

/* The detaches that are now in the kernel's code, and the grace periods that follow the last one. */
static atomic_t detaching;
static unsigned long rcu_cookie, srcu_cookie;

/*
 * The kernel attaches a probe only once the grace periods after the last detach are over, and that
 * wait cannot be killed. A real-time task can hold them up for ever, so they are awaited here first.
 */
static int probes_await_detaches(void)
{
	unsigned long rcu = READ_ONCE(rcu_cookie), srcu = READ_ONCE(srcu_cookie);
	unsigned long deadline = jiffies + LONGEST_WAIT;

	while (atomic_read(&detaching) || (rcu && !poll_state_synchronize_rcu(rcu)) ||
	       (srcu && !ringprof_probes_poll_srcu(srcu))) {
		if (fatal_signal_pending(current))
			return -EINTR;
		if (time_after(jiffies, deadline)) {
			pr_info_ratelimited("ringprof: RCU is held up, perhaps by a real-time task\n");
			return -ETIMEDOUT;
		}
		schedule_timeout_killable(1);
	}
	return 0;
}

static void probes_detach_before(const struct ringprof_probe *probes,
				 const struct ringprof_probe *end, void *data)
{
	atomic_inc(&detaching);
	for (; probes != end && probes->name; probes++)
		tracepoint_probe_unregister(probes->tracepoint, probes->function, data);
	WRITE_ONCE(rcu_cookie, start_poll_synchronize_rcu());
	WRITE_ONCE(srcu_cookie, ringprof_probes_start_srcu());
	atomic_dec(&detaching);
	ringprof_probes_synchronize();
}

int ringprof_probes_attach(const struct ringprof_probe *probes, void *data)
{
	const struct ringprof_probe *probe;
	int err = probes_await_detaches();

	for (probe = probes; !err && probe->name; probe++) {
		err = tracepoint_probe_register(probe->tracepoint, probe->function, data);
		if (err)
			probes_detach_before(probes, probe, data);
	}
	return err;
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
