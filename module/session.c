// SPDX-License-Identifier: GPL-2.0-only
/* A session's life: what it owns, and the order in which that comes and goes. */
#include <linux/cpu.h>
#include <linux/memcontrol.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "config.h"
#include "events.h"
#include "maps.h"
#include "session.h"
#include "syscalls.h"
#include "tasks.h"
#include "timer.h"
#include "waits.h"

#define LONGEST_CLOSE	(3 * HZ)
#define LONGEST_ONLINE	(2 * HZ)

struct workqueue_struct *ringprof_workqueue;

static atomic_t open_sessions;
static atomic64_t promised_bytes;	/* to the rings of all sessions */
static enum cpuhp_state hotplug_state;

/* Does nothing if the CPU has one: a ring outlives offline. */
static int session_add_ring(struct ringprof_session *session, unsigned int cpu)
{
	struct ringprof_ring *ring = &per_cpu_ptr(session->cpus, cpu)->ring;
	struct mem_cgroup *before;
	int err;

	if (ringprof_ring_ready(ring))
		return 0;
	before = set_active_memcg(session->memcg);
	err = ringprof_ring_init(ring, session->config.ring_size, session->config.max_record,
				 cpu_to_node(cpu), &session->readers);
	set_active_memcg(before);
	if (!err)
		atomic_inc(&session->nr_rings);
	return err;
}

static int session_add_online_rings(struct ringprof_session *session)
{
	unsigned int cpu;
	int err = 0;

	mutex_lock(&session->adding_rings);
	for_each_online_cpu(cpu) {
		err = session_add_ring(session, cpu);
		if (err)
			break;
	}
	mutex_unlock(&session->adding_rings);
	return err;
}

/* Context: a worker. */
static void session_add_late_rings(struct work_struct *work)
{
	struct ringprof_session *session = container_of(work, typeof(*session), add_rings);

	if (session_add_online_rings(session))
		pr_info_ratelimited("ringprof: no memory for a ring for a CPU that came online\n");
	complete(&session->rings_added);
}

/*
 * A profiler's lack of memory must not keep a CPU from coming up, so this never fails. A cgroup over
 * its memory.high can make the ring take minutes, and the hotplug lock is held here, so a worker
 * makes it, and this waits only for a while.
 *
 * Context: the hotplug thread of that CPU.
 */
static int session_cpu_online(unsigned int cpu, struct hlist_node *node)
{
	struct ringprof_session *session = container_of(node, typeof(*session), hotplug);

	if (!ringprof_ring_ready(&per_cpu_ptr(session->cpus, cpu)->ring)) {
		reinit_completion(&session->rings_added);
		queue_work(ringprof_workqueue, &session->add_rings);
		wait_for_completion_timeout(&session->rings_added, LONGEST_ONLINE);
	}
	ringprof_timer_set_online(session, true);
	ringprof_events_note_online(session);
	return 0;
}

/* Context: the hotplug thread of that CPU. */
static int session_cpu_offline(unsigned int cpu, struct hlist_node *node)
{
	ringprof_timer_set_online(container_of(node, struct ringprof_session, hotplug), false);
	return 0;
}

static void session_free_cpus(struct ringprof_session *session)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		ringprof_ring_deinit(&per_cpu_ptr(session->cpus, cpu)->ring);
	free_percpu(session->cpus);
}

static void session_free_rings(struct ringprof_session *session)
{
	cpuhp_state_remove_instance_nocalls(hotplug_state, &session->hotplug);
	cancel_work_sync(&session->add_rings);
	session_free_cpus(session);
}

/*
 * The caller makes the rings itself. The hotplug callbacks would run in each CPU's own thread, which
 * a real-time task there can hold up for ever, with the hotplug locks taken.
 */
static int session_alloc_rings(struct ringprof_session *session)
{
	unsigned int cpu;
	int err;

	session->cpus = alloc_percpu_gfp(struct ringprof_cpu, GFP_KERNEL_ACCOUNT);
	if (!session->cpus)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(session->cpus, cpu)->session = session;
	ringprof_timers_init(session);
	atomic_set(&session->nr_rings, 0);

	err = session_add_online_rings(session) ?:
	      cpuhp_state_add_instance_nocalls(hotplug_state, &session->hotplug);
	if (err) {
		session_free_cpus(session);
		return err;
	}
	/* For a CPU that came online in between. */
	err = session_add_online_rings(session);
	if (err)
		session_free_rings(session);
	return err;
}

static int session_build(struct ringprof_session *session)
{
	int err;

	err = ringprof_filter_init(&session->filter, &session->config);
	if (err)
		return err;
	err = ringprof_holds_init(&session->holds, &session->readers);
	if (err)
		goto err_filter;
	err = session_alloc_rings(session);
	if (err)
		goto err_holds;
	err = ringprof_tasks_attach(session);
	if (err)
		goto err_rings;
	err = ringprof_maps_attach(session);
	if (err)
		goto err_tasks;
	err = ringprof_timers_attach(session);
	if (err)
		goto err_maps;
	return 0;

err_maps:
	ringprof_maps_detach(session);
err_tasks:
	ringprof_tasks_detach(session);
err_rings:
	session_free_rings(session);
err_holds:
	ringprof_holds_deinit(&session->holds);
err_filter:
	ringprof_filter_deinit(&session->filter);
	return err;
}

/*
 * The file has been released, so no ioctl, poll or mapping is left. What can still reach the
 * session, and why it no longer does by the time that its memory goes:
 *
 * - The timers: they were stopped first, which waits for a running handler and keeps the probes
 *   from arming them again.
 * - The kprobe and the tracepoints: each detach waits for the handlers that are running.
 * - The events' counters, kprobes and uprobes: so does the release of each.
 * - The waits' irq_work: only their tracepoints queue it, and their detach waits for it.
 * - The hotplug callbacks: removing an instance takes the hotplug lock.
 * - The work that adds rings: only those queue it, and it is cancelled right after them.
 * - The rearm work: likewise. It finds no event, and is cancelled last.
 * - The rings' and the holds' irq_work: only the above queue it, and each deinit waits for it.
 * - The holds' workers: only that irq_work and the workers themselves queue them.
 */
static void session_dismantle(struct ringprof_session *session)
{
	ringprof_events_release(session);
	ringprof_timers_detach(session);
	ringprof_syscalls_detach(session);
	ringprof_maps_detach(session);
	ringprof_tasks_detach(session);
	ringprof_waits_detach(session);
	ringprof_threads_deinit(&session->threads);
	session_free_rings(session);
	cancel_work_sync(&session->rearm);
	ringprof_recipes_deinit(&session->recipes);
	ringprof_holds_deinit(&session->holds);
	ringprof_filter_deinit(&session->filter);
}

/* Builds the session unless the rings of all sessions would then take over half of memory. */
static int session_build_within(struct ringprof_session *session, u64 bytes, u64 memory)
{
	int err = -ENOMEM;

	if (atomic64_add_return(bytes, &promised_bytes) <= memory / 2)
		err = session_build(session);
	if (err)
		atomic64_sub(bytes, &promised_bytes);
	else
		session->ring_bytes = bytes;
	return err;
}

/* Also fills in config->max_record. A failure leaves the session as it was. */
int ringprof_session_setup(struct ringprof_session *session, struct ringprof_config *config)
{
	u64 memory = (u64)totalram_pages() << PAGE_SHIFT;
	unsigned int cpus = num_present_cpus();
	int err = ringprof_config_check(config, cpus, memory);

	if (err)
		return err;
	config->max_record = ringprof_config_max_record(config);

	mutex_lock(&session->lock);
	if (session->ready) {
		err = -EBUSY;
	} else {
		session->config = *config;
		session->period = config->frequency ? NSEC_PER_SEC / config->frequency : 0;
		err = session_build_within(session, (u64)config->ring_size * cpus, memory);
		/* Pairs with ringprof_session_ready(). */
		smp_store_release(&session->ready, !err);
	}
	mutex_unlock(&session->lock);
	return err;
}

void ringprof_session_set_sampling(struct ringprof_session *session, bool sampling)
{
	mutex_lock(&session->lock);
	if (sampling != !!session->started_at) {
		WRITE_ONCE(session->started_at, sampling ? ktime_get_mono_fast_ns() : 0);
		ringprof_timers_set_started(session, sampling);
	}
	mutex_unlock(&session->lock);
}

/*
 * Opens a slot for a map or process record in this CPU's ring, and returns that ring, or counts
 * the loss and returns NULL.
 *
 * Context: any, not preemptible.
 */
struct ringprof_ring *ringprof_session_begin_record(struct ringprof_session *session, u32 least,
						    struct ringprof_slot *slot)
{
	struct ringprof_ring *ring = &this_cpu_ptr(session->cpus)->ring;

	if (!ringprof_ring_ready(ring)) {
		atomic64_inc(&session->homeless);
		return NULL;
	}
	return ringprof_ring_begin_record(ring, least, slot) ? ring : NULL;
}

static void session_put(struct ringprof_session *session)
{
	if (!refcount_dec_and_test(&session->users))
		return;
	mem_cgroup_put(session->memcg);
	put_pid_ns(session->pid_ns);
	mutex_destroy(&session->adding_rings);
	mutex_destroy(&session->describing);
	mutex_destroy(&session->lock);
	kfree(session);
}

/* Context: a worker. Unloading waits for the workqueue, so the code outlasts the reference. */
static void session_end(struct work_struct *work)
{
	struct ringprof_session *session = container_of(work, struct ringprof_session, dismantle);

	session_dismantle(session);
	atomic64_sub(session->ring_bytes, &promised_bytes);
	atomic_dec(&open_sessions);
	module_put(THIS_MODULE);
	complete(&session->dismantled);
	session_put(session);
}

struct ringprof_session *ringprof_session_create(void)
{
	struct ringprof_session *session;

	if (!atomic_add_unless(&open_sessions, 1, RINGPROF_MAX_SESSIONS))
		return ERR_PTR(-EBUSY);
	session = kzalloc(sizeof(*session), GFP_KERNEL);
	if (!session) {
		atomic_dec(&open_sessions);
		return ERR_PTR(-ENOMEM);
	}
	mutex_init(&session->lock);
	mutex_init(&session->describing);
	mutex_init(&session->adding_rings);
	INIT_WORK(&session->add_rings, session_add_late_rings);
	init_completion(&session->rings_added);
	init_waitqueue_head(&session->readers);
	ringprof_events_init(session);
	session->pid_ns = get_pid_ns(task_active_pid_ns(current));
	session->memcg = get_mem_cgroup_from_mm(current->mm);
	INIT_WORK(&session->dismantle, session_end);
	init_completion(&session->dismantled);
	refcount_set(&session->users, 1);
	return session;
}

/*
 * Detaching waits for grace periods, which need the kernel's threads on other CPUs. A real-time task
 * can starve those, so a worker does the waiting, and the caller gives up on it after a while.
 */
void ringprof_session_destroy(struct ringprof_session *session)
{
	if (session->ready) {
		ringprof_session_set_sampling(session, false);
		__module_get(THIS_MODULE);
		refcount_inc(&session->users);
		queue_work(ringprof_workqueue, &session->dismantle);
		wait_for_completion_timeout(&session->dismantled, LONGEST_CLOSE);
	} else {
		atomic_dec(&open_sessions);
	}
	session_put(session);
}

int ringprof_sessions_init(void)
{
	int ret;

	ringprof_workqueue = alloc_workqueue("ringprof", WQ_UNBOUND | WQ_HIGHPRI | WQ_FREEZABLE, 0);
	if (!ringprof_workqueue)
		return -ENOMEM;
	ret = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "ringprof:online",
				      session_cpu_online, session_cpu_offline);
	if (ret < 0) {
		destroy_workqueue(ringprof_workqueue);
		return ret;
	}
	hotplug_state = ret;
	return 0;
}

void ringprof_sessions_exit(void)
{
	cpuhp_remove_multi_state(hotplug_state);
	destroy_workqueue(ringprof_workqueue);
}
