/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_RING_H
#define RINGPROF_RING_H

#include <linux/irq_work.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <asm/local.h>

#include "uapi/ringprof.h"

/* One CPU's ring, which only that CPU writes. uapi/ringprof.h has the protocol. */
struct ringprof_ring {
	void *data;			/* NULL until the ring is ready, and set only once */
	struct ringprof_control *control;
	struct page **pages;		/* those of the data, then its first ones again */
	u32 size, max_record;

	u64 head;			/* the true one: the control page has a copy */
	u64 woken_at;			/* the head when the reader was last woken */
	u64 quiet_until;		/* the time before which it is not woken again */
	u64 lost_at_tail;		/* the tail when a record was last lost */
	bool writing;
	local_t counts[RINGPROF_NR_COUNTS];

	struct irq_work wake;
	struct work_struct wake_later;	/* only on PREEMPT_RT */
	wait_queue_head_t *readers;
};

/* A record that is being written. Interrupts are off for as long as it is. */
struct ringprof_slot {
	struct ringprof_record *record;
	u32 room;			/* bytes that it may take */
	u32 used;			/* bytes in the ring before it */
	unsigned long irq_flags;
};

int ringprof_ring_init(struct ringprof_ring *ring, u32 size, u32 max_record, int node,
		       wait_queue_head_t *readers);
void ringprof_ring_deinit(struct ringprof_ring *ring);
int ringprof_ring_mmap(struct ringprof_ring *ring, struct vm_area_struct *vma, bool control);

bool ringprof_ring_begin_sample(struct ringprof_ring *ring, u32 least, u64 periods,
				struct ringprof_slot *slot);
bool ringprof_ring_begin_record(struct ringprof_ring *ring, u32 least, struct ringprof_slot *slot);
void ringprof_ring_commit(struct ringprof_ring *ring, struct ringprof_slot *slot, u32 size);
void ringprof_ring_count(struct ringprof_ring *ring, enum ringprof_count count, u64 amount);

static inline bool ringprof_ring_ready(struct ringprof_ring *ring)
{
	/* Pairs with the release in ringprof_ring_init(). */
	return smp_load_acquire(&ring->data);
}

bool ringprof_ring_wants_reader(struct ringprof_ring *ring);

#endif
