/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_TIMER_H
#define RINGPROF_TIMER_H

#include <linux/hrtimer.h>
#include <linux/prandom.h>
#include <linux/spinlock.h>

enum ringprof_activity {
	RINGPROF_RUNS_NOTHING,
	RINGPROF_RUNS_OTHER,
	RINGPROF_RUNS_TARGET,
};

/* A session's sampling clock on one CPU. */
struct ringprof_timer {
	/* Only the CPU itself writes these two, and the second under the lock. */
	struct task_struct __rcu *running;
	enum ringprof_activity activity;

	raw_spinlock_t lock;		/* nests inside the run queue's */
	unsigned int halts;		/* why it does not count; 0 if it does */
	bool armed;			/* the hrtimer is queued, for the point or an earlier one */
	unsigned int saved;		/* interrupts saved, less the cancellations they paid for */
	struct hrtimer hrtimer;

	u64 period_start, point;
	unsigned int stretch;		/* the present period is the session's, doubled so often */
	unsigned int backoff;		/* doublings asked for by a filling ring */
	u64 floor, sampled_at;		/* what the governor last said, and when */
	struct rnd_state random;
};

struct ringprof_session;

int ringprof_timers_find_probes(void);

void ringprof_timers_init(struct ringprof_session *session);
int ringprof_timers_attach(struct ringprof_session *session);
void ringprof_timers_detach(struct ringprof_session *session);
void ringprof_timers_set_started(struct ringprof_session *session, bool started);
void ringprof_timers_update(struct ringprof_session *session);
void ringprof_timers_sync(struct ringprof_session *session);
void ringprof_timer_set_online(struct ringprof_session *session, bool online);

#endif
