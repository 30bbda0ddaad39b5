/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_HOLDS_H
#define RINGPROF_HOLDS_H

#include <linux/irq_work.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "access.h"

/* The mapped files that a session keeps within its reader's reach. */
struct ringprof_holds {
	struct ringprof_hold *slots;
	DECLARE_BITMAP(taken, RINGPROF_MAX_HOLDS);
	atomic64_t serial;
	atomic_t unseen;		/* made since the reader last called */
	unsigned long reader_seen;	/* jiffies */
	wait_queue_head_t *readers;

	struct pid *reader;		/* the thread that set the session up */
	unsigned long reader_sleeps;	/* its count at the last check; only `expire` has these two */
	unsigned int idle_checks;

	struct mutex lock;		/* for settling, using and ending a hold; not making one */
	struct llist_head unsettled;
	struct irq_work kick;
	struct work_struct settle;
	struct delayed_work expire;
};

int ringprof_holds_init(struct ringprof_holds *holds, wait_queue_head_t *readers);
void ringprof_holds_deinit(struct ringprof_holds *holds);

bool ringprof_holds_is_shared(const struct path *path);
void ringprof_holds_hurry(struct ringprof_holds *holds);
u64 ringprof_holds_add(struct ringprof_holds *holds, struct file *file, enum ringprof_reach reach,
		       bool may_lock);
int ringprof_holds_drop(struct ringprof_holds *holds, u64 id);
int ringprof_holds_request(struct ringprof_holds *holds, const struct ringprof_file *request,
			   const struct cred *cred);

void ringprof_holds_note_reader(struct ringprof_holds *holds);
bool ringprof_holds_want_reader(struct ringprof_holds *holds);

#endif
