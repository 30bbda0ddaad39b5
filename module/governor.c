// SPDX-License-Identifier: GPL-2.0-only
/*
 * The governor keeps sampling from taking over a CPU.
 *
 * All sessions share one budget on each CPU. When they exceed it, the governor raises the shortest
 * period that any of them may use there, so a slow session is not made to pay for a fast one.
 */
#include <linux/module.h>
#include <linux/percpu.h>

#include "governor.h"
#include "uapi/ringprof.h"

#define WINDOW			(50 * NSEC_PER_MSEC)
/* A longer stay in the handler is the hypervisor's or the firmware's doing, unless it repeats. */
#define LONGEST_CHARGE		(2 * NSEC_PER_MSEC)
#define LOWEST_FLOOR		(NSEC_PER_SEC / RINGPROF_MAX_FREQUENCY)
#define HIGHEST_FLOOR		(NSEC_PER_SEC / 4)
#define FIRINGS_TO_JUDGE	16

static unsigned int max_cpu_percent = 25;

static int set_max_cpu_percent(const char *value, const struct kernel_param *param)
{
	return param_set_uint_minmax(value, param, 1, 50);
}

static const struct kernel_param_ops max_cpu_percent_ops = {
	.set = set_max_cpu_percent,
	.get = param_get_uint,
};
module_param_cb(max_cpu_percent, &max_cpu_percent_ops, &max_cpu_percent, 0644);
MODULE_PARM_DESC(max_cpu_percent, "Share of a CPU that sampling may take: 1 to 50, default 25");

struct governor {
	u64 floor;			/* the shortest period allowed */
	u64 last_cost;
	u64 window_start;
	u64 spent, shortest_period;	/* these and those below are of the present window */
	u32 firings, late_firings;
};

static DEFINE_PER_CPU(struct governor, governors);

static void governor_judge(struct governor *governor, u64 elapsed, u64 percent)
{
	/*
	 * The cost of the interrupt itself is not seen from inside it. Where that is what fills the
	 * CPU, it shows as a timer that keeps missing whole periods.
	 */
	bool behind = governor->firings >= FIRINGS_TO_JUDGE &&
		      governor->late_firings > governor->firings / 2;
	/* A timer fires once more at its old period before it learns of the floor. */
	u64 period = max(governor->shortest_period, governor->floor);

	if (behind || governor->spent * 100 > elapsed * percent)
		governor->floor = min_t(u64, period * 2, HIGHEST_FLOOR);
	else if (elapsed > 4 * HIGHEST_FLOOR || governor->floor <= LOWEST_FLOOR)
		governor->floor = 0;
	else if (governor->spent * 250 < elapsed * percent)
		governor->floor /= 2;
}

/*
 * Charges this CPU for one firing of a timer that has the given period, and that was `late` by a
 * whole period or more. Returns the shortest period to use from now on.
 *
 * Context: interrupts off.
 */
u64 ringprof_governor_charge(u64 began, u64 ended, u64 period, bool late)
{
	struct governor *governor = this_cpu_ptr(&governors);
	u64 elapsed = ended - governor->window_start, cost = ended - began;
	u64 percent = READ_ONCE(max_cpu_percent);

	if (!governor->firings++ || period < governor->shortest_period)
		governor->shortest_period = period;
	governor->late_firings += late;
	governor->spent += min(cost, max_t(u64, governor->last_cost, LONGEST_CHARGE));

	if (elapsed >= WINDOW || governor->spent * 100 > WINDOW * percent) {
		governor_judge(governor, elapsed, percent);
		*governor = (struct governor){ .floor = governor->floor, .window_start = ended };
	}
	governor->last_cost = cost;
	return governor->floor;
}
