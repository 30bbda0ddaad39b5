/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef RINGPROF_SAMPLE_H
#define RINGPROF_SAMPLE_H

#include <linux/sched.h>

#include "ring.h"

struct ringprof_cpu;
struct ringprof_recipes;
struct ringprof_session;

/* Whose user stack to take, and how. */
struct ringprof_user_view {
	struct task_struct *task;
	struct pt_regs *regs;
	u32 unwind, stack_size, flags;
	struct ringprof_recipes *recipes;
	struct ringprof_cpu *cpu;	/* whose ring has a slot open for the sample, or NULL */
};

/* During exec the registers belong to one program and the memory to the other. */
static inline bool ringprof_has_user_stack(const struct task_struct *task)
{
	return task->mm && !task->in_execve &&
	       !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING));
}

/* Where the next part goes. The parts are added in the order of the functions below. */
static inline void *ringprof_sample_end(struct ringprof_sample *sample)
{
	return (void *)(sample + 1) + sample->detail_size + sample->nr_kernel * sizeof(u64);
}

void ringprof_sample_start(struct ringprof_session *session, struct task_struct *task,
			   enum ringprof_record_type type, u64 period,
			   struct ringprof_sample *sample);

/* Returns the detail. Its `size` bytes are the caller's to fill in, and the padding is cleared. */
static inline void *ringprof_sample_add_detail(struct ringprof_sample *sample, u32 size)
{
	sample->detail_size = round_up(size, 8);
	memset((void *)(sample + 1) + size, 0, round_up(size, 8) - size);
	return sample + 1;
}

void ringprof_sample_add_kernel(struct ringprof_sample *sample, struct pt_regs *regs);
void ringprof_sample_add_task(struct ringprof_sample *sample, struct task_struct *task);
u32 ringprof_sample_add_user(struct ringprof_sample *sample, const struct ringprof_user_view *view,
			     void *limit);

struct ringprof_sample *ringprof_event_begin(struct ringprof_session *session,
					     enum ringprof_record_type type, u64 period,
					     u32 detail_room, struct ringprof_slot *slot);
void ringprof_event_commit(struct ringprof_session *session, struct ringprof_slot *slot,
			   u32 unwind);

bool ringprof_sample(struct ringprof_cpu *cpu, struct pt_regs *regs, u32 count);

#endif
