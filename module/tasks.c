// SPDX-License-Identifier: GPL-2.0-only
/* Who a record is about, and the records of fork, exec and exit. */
#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <trace/events/sched.h>

#include "memory.h"
#include "probes.h"
#include "session.h"
#include "tasks.h"
#include "vdso.h"
#include "waits.h"

/*
 * Fills in all of a record's start but its size and time.
 *
 * Context: any. The task is the current one, or its child, or the caller has a reference to it.
 */
void ringprof_tasks_identify(struct ringprof_session *session, struct task_struct *task,
			     enum ringprof_record_type type, struct ringprof_record *record)
{
	record->type = type;
	record->flags = 0;
	record->id = task->tgid;
	record->exec_id = READ_ONCE(task->self_exec_id);
	if (likely(session->pid_ns == &init_pid_ns)) {
		record->pid = task->tgid;
		record->tid = task->pid;
	} else {
		record->pid = task_tgid_nr_ns(task, session->pid_ns);
		record->tid = task_pid_nr_ns(task, session->pid_ns);
	}
	memcpy(record->comm, task->comm, sizeof(record->comm));

	rcu_read_lock();
	/* Once a thread is reaped, its leader may be freed. */
	record->start_time = pid_alive(task) ? READ_ONCE(task->group_leader)->start_time : 0;
	record->cgroup = cgroup_id(task_dfl_cgroup(task));
	rcu_read_unlock();
}

/* Context: as for ringprof_tasks_identify(). */
void ringprof_tasks_describe(struct ringprof_session *session, struct task_struct *task,
			     enum ringprof_record_type type, struct ringprof_process *process)
{
	struct pid *pid;

	ringprof_tasks_identify(session, task, type, &process->record);
	if (ringprof_filter_in_place(&session->filter, task))
		process->record.flags = RINGPROF_PROCESS_SAMPLED;
	process->ppid = task_ppid_nr_ns(task, session->pid_ns);
	if (type == RINGPROF_RECORD_FORK) {
		process->forker_id = current->tgid;
	} else {
		process->uid = __kuid_val(task_cred_xxx(task, euid));
		process->record.flags |= RINGPROF_PROCESS_UID;
	}
	process->command_size = 0;

	rcu_read_lock();
	pid = pid_alive(task) ? task_tgid(task) : NULL;
	process->inner_pid = pid ? pid->numbers[pid->level].nr : 0;
	rcu_read_unlock();
}

/* Pads the `length` bytes of arguments that follow a record, and returns the record's size. */
u32 ringprof_tasks_end_command(struct ringprof_process *process, u32 length)
{
	process->command_size = length;
	memset((void *)(process + 1) + length, 0, round_up(length, 8) - length);
	return sizeof(*process) + round_up(length, 8);
}

/* Context: interrupts off, just after exec has written the arguments, so they are resident. */
static u32 tasks_copy_command(void *to, u32 room)
{
	struct mm_struct *mm = current->mm;
	u32 length = min_t(u64, mm->arg_end - mm->arg_start, min(room, RINGPROF_MAX_COMMAND));
	struct ringprof_memory memory;

	ringprof_memory_open(&memory);
	length = ringprof_memory_read(&memory, to, mm->arg_start, length);
	ringprof_memory_close(&memory);
	return length;
}

/* Context: a tracepoint in process context, which is preemptible since Linux 7.0. */
static void tasks_record(struct ringprof_session *session, struct task_struct *task,
			 enum ringprof_record_type type)
{
	struct ringprof_process *process;
	struct ringprof_ring *ring;
	struct ringprof_slot slot;
	u32 length = 0;

	if (!ringprof_filter_follows(&session->filter, task))
		return;

	preempt_disable();
	ring = ringprof_session_begin_record(session, sizeof(*process), &slot);
	if (ring) {
		process = container_of(slot.record, struct ringprof_process, record);
		ringprof_tasks_describe(session, task, type, process);
		/* As in /proc, there is no command line outside the opener's pid namespace. */
		if (type == RINGPROF_RECORD_EXEC && process->record.pid)
			length = tasks_copy_command(process + 1, slot.room - sizeof(*process));
		ringprof_ring_commit(ring, &slot, ringprof_tasks_end_command(process, length));
	}
	preempt_enable();
}

static void probe_fork(void *data, struct task_struct *parent, struct task_struct *child)
{
	struct ringprof_session *session = data;

	if (!thread_group_leader(child))
		return;
	ringprof_filter_fork(&session->filter, parent, child);
	ringprof_recipes_fork(&session->recipes, parent, child);
	tasks_record(session, child, RINGPROF_RECORD_FORK);
}

static void probe_exec(void *data, struct task_struct *task, pid_t old_pid,
		       struct linux_binprm *bprm)
{
	struct ringprof_session *session = data;

	ringprof_vdso_note_exec();
	ringprof_recipes_exec(&session->recipes, task);
	tasks_record(session, task, RINGPROF_RECORD_EXEC);
}

static void probe_group_exit(void *data, struct task_struct *task, bool group_dead)
{
	struct ringprof_session *session = data;

	ringprof_waits_note_exit(session);
	if (!group_dead)
		return;
	ringprof_recipes_exit(&session->recipes, task);
	tasks_record(session, task, RINGPROF_RECORD_EXIT);
}

static void probe_exit(void *data, struct task_struct *task)
{
	probe_group_exit(data, task, !atomic_read(&task->signal->live));
}

static_assert(ringprof_probe_fits(sched_process_fork, probe_fork));
static_assert(ringprof_probe_fits(sched_process_exec, probe_exec));
static_assert(ringprof_probe_fits(sched_process_exit, probe_exit) ||
	      ringprof_probe_fits(sched_process_exit, probe_group_exit));

static struct ringprof_probe probes[] __ro_after_init = {
	{ "sched_process_fork", probe_fork },
	{ "sched_process_exec", probe_exec },
	{ "sched_process_exit", ringprof_probe_fits(sched_process_exit, probe_exit) ?
				(void *)probe_exit : (void *)probe_group_exit },
	{}
};

int ringprof_tasks_attach(struct ringprof_session *session)
{
	return ringprof_probes_attach(probes, session);
}

/* No probe is running for the session when this returns. */
void ringprof_tasks_detach(struct ringprof_session *session)
{
	ringprof_probes_detach(probes, session);
}

int __init ringprof_tasks_init(void)
{
	return ringprof_probes_find(probes);
}
