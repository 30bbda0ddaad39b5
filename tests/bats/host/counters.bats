#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# record --counters through perf events. icount/timelines.bats has the module, and --logs.

bats_require_minimum_version 1.5.0
load ../await
load perf

setup_file() {
	probe_perf
}

has_read_allocation() {
	ringprof script -F comm,trace profile.rprof >readings
	awk -F'[ =]' '/^allocate name=memory.resident/ && $5 >= 64 * 2^20 { found = 1 }
		END { exit !found }' readings
}

@test "a known allocation shows in its process's memory counter" {
	needs_perf
	cd "$BATS_TEST_TMPDIR"
	export -f has_read_allocation
	ringprof record --source perf -F 0 --counters -- \
		"$PROGRAMS/allocate" 64 bash -c 'await has_read_allocation'
	awk -F'[ =]' '/^allocate name=memory.resident/ && $5 > 68 * 2^20 { exit 1 }' readings
	grep -m1 -E '^\[machine\] name=memory.used value=[0-9]{7,} unit=bytes$' readings
}

@test "--private refuses --logs" {
	run -2 ringprof record --source perf --private --logs -o /dev/null -- true
	[[ $output == *'--logs does not go with --private'* ]]
}
