/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_RESOURCES_H
#define RINGPROF_RESOURCES_H

#include <linux/gfp.h>
#include <linux/workqueue.h>

/* What is large is charged to a memory cgroup, and fails rather than call the OOM killer. */
#define RINGPROF_GFP (GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/*
 * For all of the module's work. It is unbound, because a real-time task can keep a CPU's own
 * workers from ever running, and it stands still during a suspend.
 */
extern struct workqueue_struct *ringprof_workqueue;

#endif
