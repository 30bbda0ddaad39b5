// SPDX-License-Identifier: GPL-2.0-only
/* Writes one sample of whatever the timer interrupted. */
#include <linux/sched/task_stack.h>

#include "sample.h"
#include "stack.h"
#include "tasks.h"

/* What a copy shrinks to in a filling ring, and all that RINGPROF_UNWIND_FP takes. */
#define SHORT_COPY	512U
/* A stack with no known top is a fiber's or a goroutine's, and those are small. */
#define BLIND_COPY	SZ_16K

#define SMALLEST_USER	(sizeof(struct ringprof_user) + sizeof(struct ringprof_piece) + SHORT_COPY)
#define SMALLEST_SAMPLE	(sizeof(struct ringprof_sample) + \
			 RINGPROF_MAX_KERNEL_FRAMES * sizeof(u64) + SMALLEST_USER)

/* During exec the registers belong to one program and the memory to the other. */
static bool has_user_stack(const struct task_struct *task)
{
	return task->mm && !task->in_execve &&
	       !(task->flags & (PF_KTHREAD | PF_IO_WORKER | PF_USER_WORKER | PF_EXITING));
}

/*
 * Appends the user's registers and stack at `user`, and returns their end.
 *
 * Context: hard interrupt, inside an open slot.
 */
static void *sample_user_stack(struct ringprof_cpu *cpu, struct ringprof_slot *slot,
			       struct ringprof_user *user)
{
	const struct ringprof_config *config = &cpu->session->config;
	struct pt_regs *regs = task_pt_regs(current);
	void *start = slot->record, *least = (void *)user + SMALLEST_USER;
	u32 shorten_at = cpu->ring.size / 4 * 3;
	u32 room = min(slot->room, shorten_at - min(slot->used, shorten_at));
	struct ringprof_copy copy = { .next = user + 1, .limit = max(start + room, least) };
	bool is_32bit = ringprof_arch_user_state(regs, user);
	u32 most = config->stack_size;

	if (config->unwind == RINGPROF_UNWIND_FP)
		most = SHORT_COPY;
	else if (!user->top)
		most = min_t(u32, most, BLIND_COPY);

	user->copy_end = ringprof_stack_copy(&copy, user_stack_pointer(regs), user->top, most);
	if (!user->top || user->copy_end < user->top)
		ringprof_stack_walk(&copy, user_stack_pointer(regs), frame_pointer(regs), user,
				    is_32bit);

	slot->record->flags |= RINGPROF_SAMPLE_USER_STACK | (is_32bit ? RINGPROF_SAMPLE_32BIT : 0) |
			       (copy.out_of_room ? RINGPROF_SAMPLE_SHORTENED : 0);
	return copy.next;
}

/*
 * Records that `count` periods found the CPU at `regs`. Returns whether samples like this one are
 * crowding the ring: they are large, and the reader is behind.
 *
 * Context: the timer's hard interrupt. Nothing here sleeps, allocates or faults a page in.
 */
bool ringprof_sample(struct ringprof_cpu *cpu, struct pt_regs *regs, u32 count)
{
	struct ringprof_session *session = cpu->session;
	struct ringprof_ring *ring = &cpu->ring;
	u64 periods = (u64)count << cpu->stretch;
	struct ringprof_sample *sample;
	struct ringprof_slot slot;
	u64 *kernel;
	void *end;
	u32 size;

	if (is_idle_task(current) && !in_serving_softirq()) {
		ringprof_ring_count(ring, RINGPROF_COUNT_IDLE, periods);
		return false;
	}
	if (!regs || !ringprof_filter_follows(&session->filter, current) ||
	    !ringprof_filter_in_cgroup(&session->filter, current) ||
	    !ringprof_ring_begin_sample(ring, SMALLEST_SAMPLE, periods, &slot))
		return false;

	sample = container_of(slot.record, struct ringprof_sample, record);
	kernel = (u64 *)(sample + 1);
	ringprof_tasks_identify(session, current, RINGPROF_RECORD_SAMPLE, slot.record);
	sample->period = session->period << cpu->stretch;
	sample->count = count;
	sample->nr_kernel = 0;
	if (!user_mode(regs)) {
		slot.record->flags = RINGPROF_SAMPLE_KERNEL |
				     (in_serving_softirq() ? RINGPROF_SAMPLE_SOFTIRQ : 0);
		sample->nr_kernel = ringprof_arch_kernel_stack(regs, kernel,
							       RINGPROF_MAX_KERNEL_FRAMES);
	}
	end = kernel + sample->nr_kernel;
	if (session->config.unwind != RINGPROF_UNWIND_NONE && has_user_stack(current))
		end = sample_user_stack(cpu, &slot, end);

	size = end - (void *)sample;
	ringprof_ring_commit(ring, &slot, size);
	return size > max_t(u32, ring->size / 256, SZ_16K) && slot.used > ring->size / 4;
}
