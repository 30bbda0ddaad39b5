// SPDX-License-Identifier: GPL-2.0-only
/*
 * The sampling clock.
 *
 * Time is cut into periods that follow each other without a gap, and the timer fires once at a
 * random point of each. So the rate is exact, and work that repeats at that rate cannot hide. A
 * period's length is settled before its point is drawn, which keeps weighted totals true when it
 * changes.
 */
#include <linux/cpu.h>
#include <linux/random.h>
#include <asm/irq_regs.h>

#include "governor.h"
#include "sample.h"
#include "session.h"
#include "timer.h"

#define TIMER_MODE	HRTIMER_MODE_ABS_PINNED_HARD
/* A timer that is later than this says that the machine stood still, not what it was running. */
#define LONGEST_DELAY	NSEC_PER_SEC
#define MAX_BACKOFF	5

static enum cpuhp_state timer_hotplug_state;

/* Context: the timer's hard interrupt, or its CPU before the timer starts. */
static ktime_t timer_pick_point(struct ringprof_cpu *cpu)
{
	return cpu->period_start + mul_u64_u32_shr(cpu->session->period << cpu->stretch,
						   prandom_u32_state(&cpu->random), 32);
}

/*
 * Ends the present period and any that have wholly passed since. Returns how many to sample.
 *
 * Context: the timer's hard interrupt.
 */
static u32 timer_end_periods(struct ringprof_cpu *cpu, u64 period, u64 now)
{
	u64 count = 1;

	if (unlikely(now >= cpu->period_start + 2 * period))
		count = div64_u64(now - cpu->period_start, period);
	cpu->period_start += count * period;
	if (unlikely((count - 1) * period > LONGEST_DELAY)) {
		ringprof_ring_count(&cpu->ring, RINGPROF_COUNT_LATE, (count - 1) << cpu->stretch);
		return 1;
	}
	return count;
}

/* Context: hard interrupt, on PREEMPT_RT too. */
static enum hrtimer_restart timer_fire(struct hrtimer *timer)
{
	struct ringprof_cpu *cpu = container_of(timer, struct ringprof_cpu, timer);
	u64 period = cpu->session->period << cpu->stretch;
	u64 began = ktime_get_ns(), floor;
	u32 count = timer_end_periods(cpu, period, began);
	bool crowding = ringprof_sample(cpu, get_irq_regs(), count);

	/* Fewer whole stacks tell more than many shortened ones. */
	cpu->backoff = crowding ? min_t(unsigned int, cpu->backoff + 1, MAX_BACKOFF) : 0;
	floor = ringprof_governor_charge(began, ktime_get_ns(), period, count > 1);
	for (cpu->stretch = cpu->backoff; cpu->session->period << cpu->stretch < floor;)
		cpu->stretch++;

	hrtimer_set_expires(timer, timer_pick_point(cpu));
	return HRTIMER_RESTART;
}

static struct ringprof_cpu *timer_cpu(unsigned int number, struct hlist_node *node)
{
	return per_cpu_ptr(container_of(node, struct ringprof_session, timer_hotplug)->cpus, number);
}

/* Context: the hotplug thread of that CPU, to which the timer is thereby pinned. */
static int timer_cpu_online(unsigned int number, struct hlist_node *node)
{
	struct ringprof_cpu *cpu = timer_cpu(number, node);

	if (!cpumask_test_cpu(number, cpu->session->filter.cpus) || !ringprof_ring_ready(&cpu->ring))
		return 0;
	cpu->stretch = 0;
	cpu->backoff = 0;
	prandom_seed_state(&cpu->random, get_random_u64());
	cpu->period_start = ktime_get_ns();
	hrtimer_start(&cpu->timer, timer_pick_point(cpu), TIMER_MODE);
	return 0;
}

/* Context: the hotplug thread of that CPU, before the kernel would move its timers elsewhere. */
static int timer_cpu_offline(unsigned int number, struct hlist_node *node)
{
	hrtimer_cancel(&timer_cpu(number, node)->timer);
	return 0;
}

void ringprof_timer_init(struct ringprof_cpu *cpu, struct ringprof_session *session)
{
	cpu->session = session;
	hrtimer_setup(&cpu->timer, timer_fire, CLOCK_MONOTONIC, TIMER_MODE);
}

int ringprof_timers_start(struct ringprof_session *session)
{
	return cpuhp_state_add_instance(timer_hotplug_state, &session->timer_hotplug);
}

void ringprof_timers_stop(struct ringprof_session *session)
{
	cpuhp_state_remove_instance(timer_hotplug_state, &session->timer_hotplug);
}

/* Call after ringprof_sessions_init(): a later state comes up later, when the CPU has its ring. */
int ringprof_timers_init(void)
{
	int ret = cpuhp_setup_state_multi(CPUHP_AP_ONLINE_DYN, "ringprof/timer:online",
					  timer_cpu_online, timer_cpu_offline);

	if (ret < 0)
		return ret;
	timer_hotplug_state = ret;
	return 0;
}

void ringprof_timers_exit(void)
{
	cpuhp_remove_multi_state(timer_hotplug_state);
}
