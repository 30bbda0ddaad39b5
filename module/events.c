// SPDX-License-Identifier: GPL-2.0-only
/* The events that RINGPROF_IOC_EVENT defines: tracepoints, counters, kprobes and uprobes. */
#include <linux/capability.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/security.h>
#include <linux/slab.h>

#include "events.h"
#include "sample.h"
#include "session.h"
#include "uprobes.h"

#define MAX_DATA (RINGPROF_MAX_DETAIL - sizeof(struct ringprof_hit))

struct event_cpu {
	local_t hits;
	struct perf_event *counter;	/* changes under the session's lock */
};

struct event {
	struct list_head link;		/* changes under the session's lock */
	struct ringprof_session *session;
	struct ringprof_event request;
	bool on;
	struct event_cpu __percpu *cpus;

	struct kprobe kprobe;
	struct ringprof_uprobe uprobe;
};

/* Context: any. A hardware counter's is an NMI, and a uprobe's may be preempted. */
static void event_hit(struct event *event, struct pt_regs *regs, const void *data, u32 size)
{
	const struct ringprof_event *request = &event->request;
	struct ringprof_session *session = event->session;
	struct ringprof_sample *sample;
	struct ringprof_slot slot;
	struct ringprof_hit *hit;

	if (!ringprof_filter_watches(&session->filter, current) || !READ_ONCE(event->on) ||
	    !READ_ONCE(session->started_at) || !ringprof_filter_in_place(&session->filter, current))
		return;
	/* Counted here, so that what the filters turn away is no part of the period. */
	if (request->period > 1 && request->source != RINGPROF_EVENT_HARDWARE) {
		unsigned long hits = local_inc_return(&get_cpu_ptr(event->cpus)->hits);

		put_cpu_ptr(event->cpus);
		if (hits % request->period)
			return;
	}

	size = min_t(u32, size, MAX_DATA);
	sample = ringprof_event_begin(session, RINGPROF_RECORD_EVENT, request->period,
				      sizeof(*hit) + round_up(size, 8), &slot);
	if (!sample)
		return;
	hit = ringprof_sample_add_detail(sample, sizeof(*hit) + size);
	*hit = (struct ringprof_hit){ .id = request->id, .data_size = size };
	if (size)
		memcpy(hit + 1, data, size);
	ringprof_sample_add_kernel(sample, regs);
	ringprof_event_commit(session, &slot, request->unwind);
}

/* Context: that of the tracepoint or counter, not preemptible. */
static void counter_overflow(struct perf_event *counter, struct perf_sample_data *data,
			     struct pt_regs *regs)
{
	struct event *event = counter->overflow_handler_context;

	if (event->request.source == RINGPROF_EVENT_TRACEPOINT)
		event_hit(event, regs, data->raw->frag.data, data->raw->frag.size);
	else
		event_hit(event, regs, NULL, 0);
}

static struct perf_event *counter_create(struct event *event, unsigned int cpu)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = event->request.target,
		.sample_period = 1,
		/* Or a tracepoint that counts nanoseconds would overflow once for each. */
		.sample_type = PERF_SAMPLE_PERIOD,
	};

	if (event->request.source == RINGPROF_EVENT_TRACEPOINT) {
		attr.type = PERF_TYPE_TRACEPOINT;
		attr.sample_type |= PERF_SAMPLE_RAW;
	} else if (event->request.source == RINGPROF_EVENT_HARDWARE) {
		attr.type = PERF_TYPE_HARDWARE;
		attr.sample_period = event->request.period;
		/* Taking turns with other counters would lose counts without a trace. */
		attr.pinned = 1;
	}
	return perf_event_create_kernel_counter(&attr, cpu, NULL, counter_overflow, event);
}

/* Gives each online CPU a counter that works. One that comes online meanwhile calls for this anew. */
static int counters_arm(struct event *event)
{
	unsigned int cpu;

	for_each_cpu_and(cpu, cpu_online_mask, event->session->filter.cpus) {
		struct event_cpu *own = per_cpu_ptr(event->cpus, cpu);
		struct perf_event *old = own->counter, *counter;

		if (old && READ_ONCE(old->state) >= PERF_EVENT_STATE_INACTIVE)
			continue;
		counter = counter_create(event, cpu);
		if (counter == ERR_PTR(-ENODEV))
			continue;
		if (IS_ERR(counter))
			return PTR_ERR(counter);
		own->counter = counter;
		/* Only now: a tracepoint's last counter takes long to release. */
		if (old)
			perf_event_release_kernel(old);
		if (READ_ONCE(counter->state) == PERF_EVENT_STATE_ERROR)
			return -EBUSY;
	}
	return 0;
}

static void counters_release(struct event *event)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		struct perf_event *counter = per_cpu_ptr(event->cpus, cpu)->counter;

		if (counter)
			perf_event_release_kernel(counter);
	}
}

/* Context: not preemptible. A kprobe that works by breakpoint counts as an NMI. */
static int kprobe_hit(struct kprobe *kprobe, struct pt_regs *regs)
{
	event_hit(container_of(kprobe, struct event, kprobe), regs, NULL, 0);
	return 0;
}

/* Whether ftrace could trace a function. Only a kprobe can look it up, so an idle one is used. */
static bool function_is_traceable(const char *function)
{
	struct kprobe idle = { .symbol_name = function, .flags = KPROBE_FLAG_DISABLED };
	bool traceable;

	if (register_kprobe(&idle))
		return false;
	traceable = kprobe_ftrace(&idle);
	unregister_kprobe(&idle);
	return traceable;
}

/*
 * A notrace function may run where no handler can, as on a CPU that is not yet set up, so tracefs
 * refuses it. Like tracefs, this judges a part such as "name.cold" by the function "name".
 */
static bool kprobe_is_in_notrace(struct kprobe *kprobe)
{
	char function[sizeof_field(struct ringprof_event, function)];
	char *suffix;

	if (!IS_ENABLED(CONFIG_KPROBES_ON_FTRACE) || !IS_ENABLED(CONFIG_DYNAMIC_FTRACE) ||
	    IS_ENABLED(CONFIG_KPROBE_EVENTS_ON_NOTRACE) || kprobe_ftrace(kprobe))
		return false;
	strscpy(function, kprobe->symbol_name, sizeof(function));
	suffix = memchr(function, '.', strlen(function));
	if (!suffix)
		return true;
	*suffix = '\0';
	return !function_is_traceable(function);
}

/* It is registered disabled, which changes no code, to learn where it is. */
static int kprobe_arm(struct event *event)
{
	struct kprobe *kprobe = &event->kprobe;
	int err;

	kprobe->symbol_name = event->request.function;
	kprobe->pre_handler = kprobe_hit;
	kprobe->flags = KPROBE_FLAG_DISABLED;
	err = security_locked_down(LOCKDOWN_KPROBES) ?: register_kprobe(kprobe);
	if (err)
		return err;

	/* A hit there would come in the middle of a record, or be caused by writing one. */
	if (within_module((unsigned long)kprobe->addr, THIS_MODULE))
		err = -ELOOP;
	else if (kprobe_is_in_notrace(kprobe))
		err = -EDEADLK;
	else
		err = enable_kprobe(kprobe);
	if (err)
		unregister_kprobe(kprobe);
	return err;
}

/* Context: the probed thread, on its way back to user mode. */
static void uprobe_hit(struct ringprof_uprobe *uprobe, struct pt_regs *regs)
{
	event_hit(container_of(uprobe, struct event, uprobe), regs, NULL, 0);
}

static int events_prepare_uprobes(struct ringprof_session *session)
{
	struct ringprof_uprobes *set = session->uprobes ?: ringprof_uprobes_create(&session->filter);

	if (IS_ERR(set))
		return PTR_ERR(set);
	session->uprobes = set;
	return 0;
}

static int uprobe_arm(struct event *event)
{
	struct ringprof_session *session = event->session;
	struct file *file;
	int err = -EINVAL;

	if (!IS_ENABLED(CONFIG_UPROBES))
		return -EOPNOTSUPP;
	if (!capable(CAP_SYS_ADMIN))
		return -EACCES;
	file = fget(event->request.fd);
	if (!file)
		return -EBADF;
	event->uprobe.hit = uprobe_hit;
	if (S_ISREG(file_inode(file)->i_mode) && event->request.target <= S64_MAX)
		err = events_prepare_uprobes(session) ?:
		      ringprof_uprobes_add(session->uprobes, &event->uprobe, &file->f_path,
					   event->request.target);
	fput(file);
	return err;
}

static bool event_has_counters(const struct event *event)
{
	return event->request.source < RINGPROF_EVENT_KPROBE;
}

/* A failure leaves nothing armed. */
static int event_arm(struct event *event)
{
	int err;

	if (event->request.source == RINGPROF_EVENT_KPROBE)
		return kprobe_arm(event);
	if (event->request.source == RINGPROF_EVENT_UPROBE)
		return uprobe_arm(event);
	err = counters_arm(event);
	if (err)
		counters_release(event);
	return err;
}

/* Uprobes are disarmed together. */
static void event_disarm(struct event *event)
{
	if (event_has_counters(event))
		counters_release(event);
	else if (event->request.source == RINGPROF_EVENT_KPROBE)
		unregister_kprobe(&event->kprobe);
}

static void event_free(struct event *event)
{
	free_percpu(event->cpus);
	kfree(event);
}

static int events_check(const struct ringprof_event *request)
{
	/* A hardware counter that overflows more often than this leaves a CPU no time to work. */
	u64 least_period = request->source == RINGPROF_EVENT_HARDWARE ?
			   RINGPROF_MIN_HARDWARE_PERIOD : 1;

	if (!perfmon_capable())
		return -EACCES;
	if (request->source > RINGPROF_EVENT_UPROBE || request->unwind > RINGPROF_UNWIND_COPY ||
	    request->period < least_period || request->period > S64_MAX ||
	    !memchr(request->function, 0, sizeof(request->function)))
		return -EINVAL;
	if (request->source == RINGPROF_EVENT_SOFTWARE &&
	    (request->target < PERF_COUNT_SW_PAGE_FAULTS ||
	     request->target > PERF_COUNT_SW_EMULATION_FAULTS))
		return -EINVAL;
	return security_locked_down(LOCKDOWN_PERF);
}

/* RINGPROF_IOC_EVENT. */
int ringprof_events_add(struct ringprof_session *session, struct ringprof_event *request)
{
	int err = events_check(request);
	struct event *event;

	if (err)
		return err;
	event = kzalloc(sizeof(*event), GFP_KERNEL);
	if (!event)
		return -ENOMEM;
	event->cpus = alloc_percpu(struct event_cpu);
	event->session = session;

	mutex_lock(&session->lock);
	request->id = session->nr_events;
	event->request = *request;
	if (!event->cpus)
		err = -ENOMEM;
	else if (session->nr_events == RINGPROF_MAX_EVENTS)
		err = -ENOSPC;
	else
		err = event_arm(event);
	if (!err) {
		/* Not before: a handler that is still running after a failure must do nothing. */
		WRITE_ONCE(event->on, true);
		list_add_tail(&event->link, &session->events);
		WRITE_ONCE(session->nr_events, session->nr_events + 1);
	}
	mutex_unlock(&session->lock);

	if (err) {
		synchronize_rcu();
		event_free(event);
	}
	return err;
}

/* RINGPROF_IOC_SWITCH. */
int ringprof_events_switch(struct ringprof_session *session, const struct ringprof_switch *request)
{
	struct event *event;
	int err = -EINVAL;

	mutex_lock(&session->lock);
	list_for_each_entry(event, &session->events, link) {
		if (event->request.id == request->id && request->on <= 1) {
			WRITE_ONCE(event->on, request->on);
			err = 0;
		}
	}
	mutex_unlock(&session->lock);
	return err;
}

/* Fills in SYNC's counts of what events have missed. */
void ringprof_events_count_missed(struct ringprof_session *session, struct ringprof_sync *sync)
{
	struct event *event;

	if (!READ_ONCE(session->nr_events))
		return;
	mutex_lock(&session->lock);
	list_for_each_entry(event, &session->events, link)
		sync->missed_events += READ_ONCE(event->kprobe.nmissed);
	if (session->uprobes)
		sync->late_uprobes = ringprof_uprobes_late(session->uprobes);
	mutex_unlock(&session->lock);
}

/* Going offline stops a CPU's counters for good. Context: a worker. */
static void events_rearm(struct work_struct *work)
{
	struct ringprof_session *session = container_of(work, struct ringprof_session, rearm);
	struct event *event;

	mutex_lock(&session->lock);
	list_for_each_entry(event, &session->events, link) {
		if (event_has_counters(event) && counters_arm(event))
			pr_info_ratelimited("ringprof: a CPU that came online lacks an event\n");
	}
	mutex_unlock(&session->lock);
}

/* Context: a hotplug callback, where making a counter would deadlock. */
void ringprof_events_note_online(struct ringprof_session *session)
{
	if (ringprof_session_ready(session))
		queue_work(ringprof_workqueue, &session->rearm);
}

void ringprof_events_init(struct ringprof_session *session)
{
	INIT_LIST_HEAD(&session->events);
	INIT_WORK(&session->rearm, events_rearm);
}

/* No handler is running for the session when this returns. */
void ringprof_events_release(struct ringprof_session *session)
{
	struct event *event, *next;
	LIST_HEAD(events);

	mutex_lock(&session->lock);
	list_splice_init(&session->events, &events);
	mutex_unlock(&session->lock);
	if (session->uprobes)
		ringprof_uprobes_destroy(session->uprobes);
	if (list_empty(&events))
		return;

	list_for_each_entry(event, &events, link)
		event_disarm(event);
	/* A counter's handler runs under RCU, and its release does not wait for that. */
	synchronize_rcu();
	list_for_each_entry_safe(event, next, &events, link)
		event_free(event);
}
