#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A ring that cannot be allocated. For a CPU that comes online later, one of the module's workers
# makes it.

load ../work

CPU1=/sys/devices/system/cpu/cpu1/online
FAULTS=/sys/kernel/debug/fail_page_alloc
WORKERS=/sys/devices/virtual/workqueue/cpumask

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	echo N >$FAULTS/ignore-gfp-wait
	echo Y >$FAULTS/task-filter
	echo 0 | tee $FAULTS/{verbose,min-order} >/dev/null
	echo -1 >$FAULTS/times
	# Otherwise a CPU that comes online gets new workers, which nobody has starved.
	echo 1 >$WORKERS
}

teardown() {
	echo 0 >$FAULTS/probability
	starve_workers 0
	echo 1 >$CPU1
	echo 3 >$WORKERS
}

# starve_workers 0|1: the unbound ones of high priority, which few but the module use.
starve_workers() {
	local pid
	for pid in $(ps -e -o pid=,nice=,comm= | awk '$2 == -20 && $3 ~ /^kworker\/u/ { print $1 }'); do
		echo "$1" >"/proc/$pid/make-it-fail"
	done
}

@test "a CPU without memory for a ring still comes online, and its samples count as lost" {
	echo 0 >$CPU1
	echo 10 >$FAULTS/probability
	export -f starve_workers
	record ringless -F 1000 -- bash -ec "starve_workers 1
		await sh -c 'echo 1 >$CPU1'
		taskset 2 $PROGRAMS/work-static spin ringless 200"
	[[ $(samples ringless '^=ringless;') == 0 ]]
	dmesg | grep 'no memory for a ring for a CPU that came online'
	(($(jq .lost_by_cause.records ringless.json) >= 100))
}
