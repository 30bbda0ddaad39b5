// SPDX-License-Identifier: GPL-2.0-only
/* Describes a running process as the probes would have. Context: the reader's ioctl. */
#include <linux/delay.h>
#include <linux/highmem.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "maps.h"
#include "replay.h"
#include "session.h"
#include "tasks.h"

#define LOCK_ATTEMPTS 20

/* Prefers a thread that still has its memory: the leader may have exited before the others. */
static struct task_struct *replay_pick_thread(struct task_struct *leader)
{
	struct task_struct *thread;

	for_each_thread(leader, thread) {
		if (READ_ONCE(thread->mm))
			return thread;
	}
	return leader;
}

/* Returns a reference to a thread of the first followed process from *id on, and updates *id. */
static struct task_struct *replay_find(struct ringprof_session *session, u32 *id)
{
	struct task_struct *task = NULL;
	struct pid *pid;

	for (; *id < PID_MAX_LIMIT; ++*id) {
		rcu_read_lock();
		pid = find_ge_pid(*id, &init_pid_ns);
		if (pid) {
			struct task_struct *leader = pid_task(pid, PIDTYPE_TGID);

			*id = pid_nr(pid);
			if (leader && ringprof_filter_follows(&session->filter, leader) &&
			    atomic_read(&leader->signal->live))
				task = get_task_struct(replay_pick_thread(leader));
		}
		rcu_read_unlock();
		if (task || !pid)
			break;
		cond_resched();
	}
	return task;
}

/* The lock's holder may be waiting for a file server that never answers. */
static bool replay_lock(struct mm_struct *mm)
{
	unsigned int attempt;

	for (attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		if (mmap_read_trylock(mm))
			return true;
		usleep_range(500, 1000);
	}
	return false;
}

/*
 * Only from resident, anonymous memory, where exec put the arguments. A program can move them, and
 * a fault there could wait for ever on a file server or a userfaultfd. Linux 6.1 takes a page that
 * NUMA balancing has made inaccessible for an absent one, unless it is forced.
 */
static u32 replay_command(struct mm_struct *mm, void *to)
{
	const unsigned int flags = FOLL_ANON | FOLL_NOFAULT | FOLL_FORCE;
	unsigned long start = READ_ONCE(mm->arg_start), end = READ_ONCE(mm->arg_end);
	u32 done = 0, length = end > start ? min_t(u64, end - start, RINGPROF_MAX_COMMAND) : 0;

	while (done < length) {
		u32 offset = offset_in_page(start + done);
		u32 size = min_t(u32, length - done, PAGE_SIZE - offset);
		struct page *page;

		if (ringprof_get_remote_page(mm, start + done, flags, &page) != 1)
			break;
		memcpy_from_page(to + done, page, offset, size);
		put_page(page);
		done += size;
	}
	return done;
}

static u32 replay_count_maps(struct ringprof_session *session, struct task_struct *task,
			     struct mm_struct *mm)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;
	u32 count = 0;

	for_each_vma(iterator, vma)
		count += ringprof_maps_wanted(session, task, vma);
	return count;
}

static u32 replay_maps(struct ringprof_session *session, struct task_struct *task,
		       struct mm_struct *mm, const struct ringprof_record *like,
		       struct ringprof_map *maps, u32 most)
{
	VMA_ITERATOR(iterator, mm, 0);
	struct vm_area_struct *vma;
	u32 count = 0;

	for_each_vma(iterator, vma) {
		if (!ringprof_maps_wanted(session, task, vma) || count == most)
			continue;
		maps[count].record = *like;
		maps[count].record.type = RINGPROF_RECORD_MAP;
		maps[count].record.size = sizeof(*maps);
		ringprof_maps_describe(session, task, vma, true, &maps[count++]);
		cond_resched();
	}
	return count;
}

/* The records of one process: its own, then nr_maps more. */
struct replay {
	struct ringprof_process *process;
	struct ringprof_map *maps;
	u32 nr_maps;
};

/* `mm` is NULL for a kernel thread, and locked otherwise, so that the time stamp is true of it. */
static int replay_fill(struct ringprof_session *session, struct task_struct *task,
		       struct mm_struct *mm, u32 room, struct replay *replay)
{
	u32 nr_maps = mm ? replay_count_maps(session, task, mm) : 0;
	size_t size = sizeof(*replay->process) + RINGPROF_MAX_COMMAND +
		      array_size(nr_maps, sizeof(*replay->maps));
	struct ringprof_process *process;
	u32 length = 0;

	if (size > room)
		return -ENOSPC;
	process = kvmalloc(size, RINGPROF_GFP);
	if (!process)
		return -ENOMEM;
	replay->process = process;

	ringprof_tasks_describe(session, task, RINGPROF_RECORD_EXISTING, process);
	process->record.time = ktime_get_mono_fast_ns();
	/* Exec changes the memory first and exec_id second: never pair the old with the new. */
	smp_rmb();
	if (mm && READ_ONCE(task->mm) != mm)
		return -EAGAIN;

	if (mm && process->record.pid)
		length = replay_command(mm, process + 1);
	process->record.size = ringprof_tasks_end_command(process, length);
	replay->maps = (void *)process + process->record.size;
	if (mm)
		replay->nr_maps = replay_maps(session, task, mm, &process->record, replay->maps,
					      nr_maps);
	return 0;
}

static int replay_task(struct ringprof_session *session, struct task_struct *task, u32 room,
		       struct replay *replay)
{
	struct mm_struct *mm = get_task_mm(task);
	int err = -EAGAIN;

	if (!mm)
		return replay_fill(session, task, NULL, room, replay);
	if (replay_lock(mm)) {
		err = replay_fill(session, task, mm, room, replay);
		mmap_read_unlock(mm);
	}
	/* As the last user, closing the dead process's files could make the reader wait on them. */
	mmput_async(mm);
	return err;
}

/* RINGPROF_IOC_REPLAY. request->id is updated even on failure, so that the reader can go on. */
int ringprof_replay(struct ringprof_session *session, struct ringprof_replay *request)
{
	struct task_struct *task = replay_find(session, &request->id);
	struct replay replay = {};
	int err;

	if (!task)
		return -ESRCH;
	err = replay_task(session, task, min(request->size, RINGPROF_MAX_REPLAY), &replay);
	put_task_struct(task);

	if (!err) {
		request->size = (void *)(replay.maps + replay.nr_maps) - (void *)replay.process;
		if (copy_to_user(u64_to_user_ptr(request->buffer), replay.process, request->size))
			err = -EFAULT;
	}
	while (err && replay.nr_maps--)
		ringprof_holds_drop(&session->holds, replay.maps[replay.nr_maps].hold);
	kvfree(replay.process);
	return err;
}
