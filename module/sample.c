// SPDX-License-Identifier: GPL-2.0-only
/* Writes samples: a record's start, its detail, the kernel stack, and the user stack. */
#include <linux/moduleparam.h>
#include <linux/sched/task_stack.h>

#include "chain.h"
#include "returns.h"
#include "sample.h"
#include "session.h"
#include "stack.h"
#include "tasks.h"

/* What a copy shrinks to in a filling ring, and all that RINGPROF_UNWIND_FP takes. */
#define SHORT_COPY	512U
/* A stack with no known top is a fiber's or a goroutine's, and those are small. */
#define BLIND_COPY	SZ_16K

#define SMALLEST_USER	(sizeof(struct ringprof_user) + sizeof(struct ringprof_piece) + SHORT_COPY)
#define SMALLEST_SAMPLE	(sizeof(struct ringprof_sample) + \
			 RINGPROF_MAX_KERNEL_FRAMES * sizeof(u64) + SMALLEST_USER)

/* Interrupts are off during a copy. This is its limit where that must be brief. */
#define BRIEF_COPY_KB	64U

static unsigned int max_copy_kb = IS_ENABLED(CONFIG_PREEMPT_RT) ? BRIEF_COPY_KB :
								  RINGPROF_MAX_STACK_SIZE / SZ_1K;

static int set_max_copy_kb(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, RINGPROF_MIN_STACK_SIZE / SZ_1K,
				     RINGPROF_MAX_STACK_SIZE / SZ_1K);
}

static const struct kernel_param_ops max_copy_kb_ops = {
	.set = set_max_copy_kb,
	.get = param_get_uint,
};
module_param_cb(max_copy_kb, &max_copy_kb_ops, &max_copy_kb, 0644);
MODULE_PARM_DESC(max_copy_kb,
		 "KiB of stack that a sample may copy: 4 to 1024, default 1024, or 64 on PREEMPT_RT");

/* The most bytes that any session may copy. Context: any. */
static u32 sample_copy_cap(void)
{
	u32 kb = READ_ONCE(max_copy_kb);

	return (in_nmi() ? min(kb, BRIEF_COPY_KB) : kb) * SZ_1K;
}

/* Context: any. */
void ringprof_sample_start(struct ringprof_session *session, struct task_struct *task,
			   enum ringprof_record_type type, u64 period,
			   struct ringprof_sample *sample)
{
	ringprof_tasks_identify(session, task, type, &sample->record);
	sample->period = period;
	sample->count = 1;
	sample->nr_kernel = 0;
	sample->detail_size = 0;
}

/* Adds the current task's kernel stack, unless `regs` are the user's. Context: any. */
void ringprof_sample_add_kernel(struct ringprof_sample *sample, struct pt_regs *regs)
{
	if (user_mode(regs))
		return;
	sample->record.flags |= RINGPROF_SAMPLE_KERNEL |
				(in_serving_softirq() ? RINGPROF_SAMPLE_SOFTIRQ : 0);
	if (in_nmi() && ringprof_has_user_stack(current) && !ringprof_arch_user_regs_saved(regs))
		sample->record.flags |= RINGPROF_SAMPLE_ENTERING;
	sample->nr_kernel = ringprof_arch_kernel_stack(regs, ringprof_sample_end(sample),
						       RINGPROF_MAX_KERNEL_FRAMES);
}

/* The same without registers. Context: any; the task is as for ringprof_arch_task_stack(). */
void ringprof_sample_add_task(struct ringprof_sample *sample, struct task_struct *task)
{
	sample->record.flags |= RINGPROF_SAMPLE_KERNEL;
	sample->nr_kernel = ringprof_arch_task_stack(task, ringprof_sample_end(sample),
						     RINGPROF_MAX_KERNEL_FRAMES);
}

/*
 * Adds the chain, which may take half of the room that the smallest user stack would leave. Returns
 * where it ends. Context: any, in the task's address space.
 */
static noinline void *sample_add_chain(struct ringprof_sample *sample,
				       const struct ringprof_user_view *view, u64 use, void *limit)
{
	struct ringprof_chain *chain = ringprof_sample_end(sample);
	struct ringprof_chain_request request = {
		.recipe = ringprof_use_recipe(view->recipes, use),
		.anchor = ringprof_use_anchor(use),
		.thread_pointer = ringprof_arch_thread_pointer(view->task),
		.salt = ringprof_recipes_salt(view->recipes, &sample->record, view->cpu),
		.cache = view->cpu ? this_cpu_ptr(view->recipes->ring_caches) :
				     view->recipes->snapshot_cache,
		.room = round_down((limit - (void *)chain - SMALLEST_USER) / 2, 8),
		.budget = sample_copy_cap(),
	};

	if (request.room < sizeof(*chain)) {
		sample->record.flags |= RINGPROF_SAMPLE_SHORTENED;
		return chain;
	}
	ringprof_chain_copy(&request, chain);
	sample->record.flags |= RINGPROF_SAMPLE_CHAIN |
				(chain->end == RINGPROF_CHAIN_NO_ROOM ? RINGPROF_SAMPLE_SHORTENED : 0);
	return (void *)chain + chain->size;
}

/*
 * Ends a sample with the user's registers and as much of the stack as the limit allows. Returns
 * the sample's size.
 *
 * Context: any, in the task's address space.
 */
u32 ringprof_sample_add_user(struct ringprof_sample *sample, const struct ringprof_user_view *view,
			     void *limit)
{
	u64 use = ringprof_recipes_find(view->recipes, &sample->record);
	const struct ringprof_chain *chain = ringprof_sample_end(sample);
	struct ringprof_user *user = use ? sample_add_chain(sample, view, use, limit) :
					   ringprof_sample_end(sample);
	struct ringprof_copy copy = { .next = user + 1, .limit = limit };
	bool is_32bit = ringprof_arch_user_state(view->task, view->regs, user);
	unsigned long sp = user_stack_pointer(view->regs), fp = frame_pointer(view->regs);
	u32 cap = sample_copy_cap(), most = view->stack_size;
	/* Each link may cost a line of the cache. */
	u32 links = min_t(u32, cap / 64, RINGPROF_MAX_LINKS);
	bool capped = false;

	if (view->unwind == RINGPROF_UNWIND_FP)
		most = SHORT_COPY;
	else if (!user->top)
		most = min_t(u32, most, BLIND_COPY);

	ringprof_memory_open(&copy.memory);
	if (view->cpu)
		ringprof_memory_use_cache(&copy.memory, &view->cpu->stack_pages);
	user->copy_end = ringprof_stack_copy(&copy, sp, user->top, min(most, cap));
	if (view->flags & RINGPROF_OTHER_STACKS && !is_32bit)
		copy.other_stacks = RINGPROF_MAX_OTHER_STACKS;
	if (!user->top || user->copy_end < user->top) {
		bool more_links = ringprof_stack_walk(&copy, sp, fp, user, is_32bit, links);

		capped = cap < most || (more_links && links < RINGPROF_MAX_LINKS);
	} else if (copy.other_stacks) {
		fp = ringprof_stack_skip_links(&copy, fp);
		/* Just above the top are the program's arguments or the thread's data, not a stack. */
		if (fp > PAGE_SIZE && fp - user->top > SZ_2K)
			ringprof_stack_walk(&copy, user->top, fp, user, false, links);
	}
	if (sample->record.flags & RINGPROF_SAMPLE_CHAIN && chain->nr_nodes &&
	    ringprof_use_recipe(view->recipes, use)->kind == RINGPROF_RECIPE_STACK) {
		const struct ringprof_node *left = (void *)(chain + 1);
		u32 taken = copy.next - (void *)user;

		ringprof_stack_copy(&copy, left->address, left->address + left->position,
				    min(view->stack_size, cap - min(taken, cap)));
	}
	ringprof_memory_close(&copy.memory);
	ringprof_returns_restore(view->task, user, copy.next, is_32bit);

	sample->record.flags |= RINGPROF_SAMPLE_USER_STACK |
				(capped ? RINGPROF_SAMPLE_CAPPED : 0) |
				(is_32bit ? RINGPROF_SAMPLE_32BIT : 0) |
				(copy.out_of_room ? RINGPROF_SAMPLE_SHORTENED : 0);
	return copy.next - (void *)sample;
}

/*
 * Adds the current task's user stack and publishes the sample. However full the ring is, the stack
 * may take `least` bytes. Returns the sample's size.
 *
 * Context: any, inside an open slot.
 */
static __always_inline u32 sample_commit(struct ringprof_cpu *cpu, struct ringprof_slot *slot,
					 u32 unwind, u32 least)
{
	struct ringprof_sample *sample = container_of(slot->record, typeof(*sample), record);
	void *start = sample, *end = ringprof_sample_end(sample);
	u32 size = end - start;

	if (unwind == RINGPROF_UNWIND_NONE) {
		sample->record.flags &= ~RINGPROF_SAMPLE_ENTERING;
	} else if (ringprof_has_user_stack(current) &&
		   !(sample->record.flags & RINGPROF_SAMPLE_ENTERING)) {
		struct ringprof_user_view view = {
			current, task_pt_regs(current), unwind, cpu->session->config.stack_size,
			cpu->session->config.flags, &cpu->session->recipes, cpu,
		};
		u32 shorten_at = cpu->ring.size / 4 * 3;
		u32 room = min(slot->room, shorten_at - min(slot->used, shorten_at));

		room = max(room, size + least);
		if (room >= size + SMALLEST_USER)
			size = ringprof_sample_add_user(sample, &view, start + room);
		else
			sample->record.flags |= RINGPROF_SAMPLE_SHORTENED;
	}
	ringprof_ring_commit(&cpu->ring, slot, size);
	return size;
}

/*
 * Opens a sample of an event in the current task, with room for `detail_room` bytes of detail, or
 * counts its loss and returns NULL. Interrupts are off until the commit.
 *
 * Context: any.
 */
struct ringprof_sample *ringprof_event_begin(struct ringprof_session *session,
					     enum ringprof_record_type type, u64 period,
					     u32 detail_room, struct ringprof_slot *slot)
{
	struct ringprof_ring *ring = &get_cpu_ptr(session->cpus)->ring;
	struct ringprof_sample *sample;

	if (!ringprof_ring_ready(ring)) {
		atomic64_inc(&session->homeless);
	} else if (ringprof_ring_begin_sample(ring, SMALLEST_SAMPLE + detail_room, 1, slot)) {
		sample = container_of(slot->record, struct ringprof_sample, record);
		ringprof_sample_start(session, current, type, period, sample);
		return sample;
	}
	put_cpu_ptr(session->cpus);
	return NULL;
}

/*
 * Events are counted one by one, so a filling ring gives up their stacks altogether to keep more.
 *
 * Context: that of the begin.
 */
void ringprof_event_commit(struct ringprof_session *session, struct ringprof_slot *slot, u32 unwind)
{
	sample_commit(this_cpu_ptr(session->cpus), slot, unwind, 0);
	put_cpu_ptr(session->cpus);
}

/*
 * Records that `count` periods found the current task at `regs`, or in the caller if that is NULL.
 * Returns whether samples like this one are crowding the ring: they are large, and the reader is
 * behind.
 *
 * Context: interrupts off: the timer's own, a context switch or the end of a softirq. Nothing here
 * sleeps, allocates or faults a page in.
 */
bool ringprof_sample(struct ringprof_cpu *cpu, struct pt_regs *regs, u32 count)
{
	struct ringprof_session *session = cpu->session;
	struct ringprof_ring *ring = &cpu->ring;
	u64 periods = (u64)count << cpu->timer.stretch;
	struct ringprof_sample *sample;
	struct ringprof_slot slot;
	u32 size;

	if (!ringprof_ring_begin_sample(ring, SMALLEST_SAMPLE, periods, &slot))
		return false;

	sample = container_of(slot.record, struct ringprof_sample, record);
	ringprof_sample_start(session, current, RINGPROF_RECORD_SAMPLE,
			      session->period << cpu->timer.stretch, sample);
	sample->count = count;
	if (regs) {
		ringprof_sample_add_kernel(sample, regs);
	} else {
		ringprof_sample_add_task(sample, current);
		sample->record.flags |= in_serving_softirq() ? RINGPROF_SAMPLE_SOFTIRQ : 0;
	}
	size = sample_commit(cpu, &slot, session->config.unwind, SMALLEST_USER);
	return size > max_t(u32, ring->size / 256, SZ_16K) && slot.used > ring->size / 4;
}
