#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Rings that cannot be allocated. Each CPU's hotplug thread makes its own.

bats_require_minimum_version 1.5.0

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
}

@test "without memory for a ring, record says so and what to do" {
	echo 100 >$FAULTS/probability
	run -1 ringprof record --source module -- true
	[[ $output == *"cannot make a ring"*"not enough memory"*--buffer* ]]
	[[ $(</sys/module/ringprof/refcnt) == 0 ]]
}
