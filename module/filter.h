/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_FILTER_H
#define RINGPROF_FILTER_H

#include <linux/cgroup.h>
#include <linux/cpumask.h>

#include "uapi/ringprof.h"

/* Which tasks and CPUs a session wants. Only the bitmaps' bits change after init. */
struct ringprof_filter {
	unsigned long *tracked;		/* a bit for each process id; NULL to follow all */
	unsigned long *ignored;		/* the same, for the processes that cause no events */
	struct cgroup *cgroup;		/* NULL for any */
	cpumask_var_t cpus;
};

int ringprof_filter_init(struct ringprof_filter *filter, const struct ringprof_config *config);
void ringprof_filter_deinit(struct ringprof_filter *filter);
int ringprof_filter_track(struct ringprof_filter *filter, struct pid_namespace *ns, pid_t pid);
int ringprof_filter_ignore(struct ringprof_filter *filter, struct pid_namespace *ns, pid_t pid);
void ringprof_filter_fork(struct ringprof_filter *filter, struct task_struct *parent,
			  struct task_struct *child);

/*
 * A followed process has its maps and lifetime recorded wherever it runs, as it may move into the
 * cgroup or onto the CPUs at any time.
 *
 * Context: any.
 */
static inline bool ringprof_filter_follows(const struct ringprof_filter *filter,
					   struct task_struct *task)
{
	return !filter->tracked || test_bit(task->tgid, filter->tracked);
}

/* Context: any. */
static inline bool ringprof_filter_in_cgroup(const struct ringprof_filter *filter,
					     struct task_struct *task)
{
	bool inside;

	if (!filter->cgroup)
		return true;
	rcu_read_lock();
	inside = cgroup_is_descendant(task_dfl_cgroup(task), filter->cgroup);
	rcu_read_unlock();
	return inside;
}

/* Whether the task may cause events, wherever it is now. Context: any. */
static inline bool ringprof_filter_watches(const struct ringprof_filter *filter,
					   struct task_struct *task)
{
	return ringprof_filter_follows(filter, task) && !test_bit(task->tgid, filter->ignored);
}

/* Whether the task is now within the cgroup and on the CPUs. Context: any. */
static inline bool ringprof_filter_in_place(const struct ringprof_filter *filter,
					    struct task_struct *task)
{
	return cpumask_test_cpu(task_cpu(task), filter->cpus) &&
	       ringprof_filter_in_cgroup(filter, task);
}

#endif
