// SPDX-License-Identifier: GPL-2.0-only
/* A session's targets: process trees, a cgroup, CPUs. */
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "filter.h"
#include "resources.h"

static int filter_read_cpus(struct ringprof_filter *filter, const struct ringprof_config *config)
{
	if (!config->cpu_mask_size) {
		cpumask_copy(filter->cpus, cpu_possible_mask);
		return 0;
	}
	if (copy_from_user(cpumask_bits(filter->cpus), u64_to_user_ptr(config->cpu_mask),
			   min_t(size_t, config->cpu_mask_size, cpumask_size())))
		return -EFAULT;
	return cpumask_and(filter->cpus, filter->cpus, cpu_possible_mask) ? 0 : -ENXIO;
}

static unsigned long *filter_alloc_bitmap(void)
{
	return __vmalloc(BITS_TO_LONGS(PID_MAX_LIMIT) * sizeof(long), RINGPROF_GFP | __GFP_ZERO);
}

int ringprof_filter_init(struct ringprof_filter *filter, const struct ringprof_config *config)
{
	int err;

	filter->tracked = NULL;
	filter->ignored = NULL;
	filter->cgroup = NULL;
	if (!zalloc_cpumask_var(&filter->cpus, GFP_KERNEL))
		return -ENOMEM;
	err = filter_read_cpus(filter, config);
	if (err)
		goto err_deinit;

	err = -ENOMEM;
	filter->ignored = filter_alloc_bitmap();
	if (!filter->ignored)
		goto err_deinit;
	if (config->flags & RINGPROF_ONLY_TRACKED) {
		filter->tracked = filter_alloc_bitmap();
		if (!filter->tracked)
			goto err_deinit;
	}
	if (config->flags & RINGPROF_ONLY_CGROUP) {
		struct cgroup *cgroup = cgroup_get_from_fd(config->cgroup_fd);

		err = PTR_ERR_OR_ZERO(cgroup);
		if (err)
			goto err_deinit;
		filter->cgroup = cgroup;
	}
	return 0;

err_deinit:
	ringprof_filter_deinit(filter);
	return err;
}

void ringprof_filter_deinit(struct ringprof_filter *filter)
{
	if (filter->cgroup)
		cgroup_put(filter->cgroup);
	vfree(filter->tracked);
	vfree(filter->ignored);
	free_cpumask_var(filter->cpus);
}

/* Context: under RCU. */
static bool filter_descends_from(struct task_struct *task, struct task_struct *ancestor)
{
	/* The idle task is its own parent, and a reaped task's parent may be freed. */
	for (; task->pid && pid_alive(task); task = rcu_dereference(task->real_parent)) {
		if (same_thread_group(task, ancestor))
			return true;
	}
	return false;
}

/* Follows a process and the descendants that it has now. The fork probe adds those to come. */
int ringprof_filter_track(struct ringprof_filter *filter, struct pid_namespace *ns, pid_t pid)
{
	struct task_struct *root, *process;

	if (!filter->tracked)
		return -EINVAL;

	rcu_read_lock();
	root = pid_task(find_pid_ns(pid, ns), PIDTYPE_PID);
	if (root) {
		/* Parents come before children here, so a fork meanwhile is seen either way. */
		for_each_process(process) {
			if (filter_descends_from(process, root))
				set_bit(process->tgid, filter->tracked);
		}
	}
	rcu_read_unlock();
	return root ? 0 : -ESRCH;
}

int ringprof_filter_ignore(struct ringprof_filter *filter, struct pid_namespace *ns, pid_t pid)
{
	struct task_struct *task;

	rcu_read_lock();
	task = pid_task(find_pid_ns(pid, ns), PIDTYPE_PID);
	if (task)
		set_bit(task->tgid, filter->ignored);
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

/*
 * Every new process has its bits set or cleared, so those of a reused id need no care at exit.
 *
 * Context: the fork tracepoint, before the child first runs.
 */
void ringprof_filter_fork(struct ringprof_filter *filter, struct task_struct *parent,
			  struct task_struct *child)
{
	assign_bit(child->tgid, filter->ignored, test_bit(parent->tgid, filter->ignored));
	if (filter->tracked)
		assign_bit(child->tgid, filter->tracked, ringprof_filter_follows(filter, parent));
}
