#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A ring that cannot be allocated. A CPU that comes online later makes its own, in its hotplug thread.

load ../work

CPU1=/sys/devices/system/cpu/cpu1/online
FAULTS=/sys/kernel/debug/fail_page_alloc

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	echo N >$FAULTS/ignore-gfp-wait
	echo Y >$FAULTS/task-filter
	echo 0 | tee $FAULTS/{verbose,min-order} >/dev/null
	echo -1 >$FAULTS/times
	starved=/proc/$(pgrep -x cpuhp/1)/make-it-fail
	echo 1 >"$starved"
}

teardown() {
	echo 0 | tee "$starved" $FAULTS/probability >/dev/null
	echo 1 >$CPU1
}

# A ring is a thousand pages. What else the CPU needs is a few, and seldom a new one.
@test "a CPU without memory for a ring still comes online, and its samples count as lost" {
	echo 0 >$CPU1
	echo 1 >$FAULTS/probability
	record ringless -F 1000 -- bash -ec "await sh -c 'echo 1 >$CPU1'
		taskset 2 $PROGRAMS/work-static spin ringless 200"
	[[ $(samples ringless '^=ringless;') == 0 ]]
	dmesg | grep 'no memory for a ring for CPU 1'
	(($(jq .lost_by_cause.records ringless.json) >= 100))
}
