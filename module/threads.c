// SPDX-License-Identifier: GPL-2.0-only
/*
 * A module cannot add to task_struct, so waits and system calls keep their state in a table. It is
 * allocated beforehand, and keyed by the task's address. A slot is given back just before that
 * address is, which is after the task's last context switch.
 */
#include <linux/sched/signal.h>
#include <linux/vmalloc.h>
#include <trace/events/sched.h>

#include "probes.h"
#include "session.h"

#define FEWEST_SLOTS	32768U
#define MOST_SLOTS	(1U << 20)

/* Context: an RCU callback. */
static void probe_free(void *data, struct task_struct *task)
{
	struct ringprof_threads *threads = data;
	struct ringprof_thread *thread = ringprof_threads_find(threads, task);

	if (thread)
		WRITE_ONCE(threads->tasks[thread - threads->slots], NULL);
}

static_assert(ringprof_probe_fits(sched_process_free, probe_free));

static struct ringprof_probe probes[] __ro_after_init = {
	{ "sched_process_free", probe_free },
	{}
};

/*
 * A thread that is not running, and has no slot, has not run since the probes could give it one.
 *
 * Context: under the table's lock.
 */
static void thread_init(struct ringprof_thread *thread, struct task_struct *task, u64 blind_until)
{
	memset(thread, 0, sizeof(*thread));
	if (task == current || READ_ONCE(task->on_cpu))
		return;
	atomic64_set(&thread->left_at, max3(task->start_time, blind_until, 1ULL));
	if (blind_until > task->start_time)
		thread->wait.flags = RINGPROF_WAIT_OPEN_START;
	if (task->in_iowait)
		thread->wait.state = RINGPROF_WAIT_IO;
	else if (!task_is_running(task))
		thread->wait.state = RINGPROF_WAIT_SLEEP;
	else
		thread->wait.state = RINGPROF_WAIT_PREEMPTED;
}

/*
 * Returns the task's slot, or counts a loss and returns NULL.
 *
 * Context: any but NMI, under any of the scheduler's locks. The task is running or runnable, or
 * it is being woken, or the caller found it under RCU and is still there.
 */
struct ringprof_thread *ringprof_threads_add(struct ringprof_session *session,
					     struct task_struct *task)
{
	struct ringprof_threads *threads = &session->threads;
	u32 at = hash_ptr(task, threads->bits), end = at + RINGPROF_THREAD_WINDOW;
	struct ringprof_thread *thread = ringprof_threads_find(threads, task);
	struct ringprof_ring *ring;
	unsigned long flags;

	if (likely(thread))
		return thread;

	raw_spin_lock_irqsave(&threads->lock, flags);
	for (thread = ringprof_threads_find(threads, task); !thread && at < end; at++) {
		if (READ_ONCE(threads->tasks[at]))
			continue;
		thread = &threads->slots[at];
		thread_init(thread, task, READ_ONCE(threads->blind_until));
		/* Pairs with the acquire in ringprof_threads_find(). */
		smp_store_release(&threads->tasks[at], task);
	}
	if (!thread) {
		ringprof_threads_note_blindness(threads);
		ring = &this_cpu_ptr(session->cpus)->ring;
		if (ringprof_ring_ready(ring))
			ringprof_ring_count(ring, RINGPROF_COUNT_THREADS, 1);
	}
	raw_spin_unlock_irqrestore(&threads->lock, flags);
	return thread;
}

static unsigned int threads_count_all(void)
{
	struct task_struct *process;
	unsigned int count = 0;

	rcu_read_lock();
	for_each_process(process)
		count += get_nr_threads(process);
	rcu_read_unlock();
	return count;
}

static void threads_free(struct ringprof_threads *threads)
{
	vfree(threads->tasks);
	vfree(threads->slots);
	threads->tasks = NULL;
}

/* Does nothing the second time. Context: under the session's lock. */
int ringprof_threads_init(struct ringprof_threads *threads)
{
	size_t slots;
	int err = -ENOMEM;

	if (threads->tasks)
		return 0;
	threads->bits = order_base_2(clamp(4 * threads_count_all(), FEWEST_SLOTS, MOST_SLOTS));
	slots = BIT(threads->bits) + RINGPROF_THREAD_WINDOW;
	threads->tasks = __vmalloc(slots * sizeof(*threads->tasks), RINGPROF_GFP | __GFP_ZERO);
	threads->slots = __vmalloc(slots * sizeof(*threads->slots), RINGPROF_GFP);
	raw_spin_lock_init(&threads->lock);
	if (threads->tasks && threads->slots)
		err = ringprof_probes_attach(probes, threads);
	if (err)
		threads_free(threads);
	return err;
}

/* No other probe may be left. */
void ringprof_threads_deinit(struct ringprof_threads *threads)
{
	if (!threads->tasks)
		return;
	ringprof_probes_detach(probes, threads);
	threads_free(threads);
}

int __init ringprof_threads_find_probes(void)
{
	return ringprof_probes_find(probes);
}
