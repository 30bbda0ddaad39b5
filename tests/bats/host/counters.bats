#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# record --counters through perf events. icount/timelines.bats has the module, and --logs.

bats_require_minimum_version 1.5.0
load perf

setup_file() {
	probe_perf
}

@test "a known allocation shows in its process's memory counter" {
	needs_perf
	cd "$BATS_TEST_TMPDIR"
	cat >await-reading <<-'EOF'
		for _ in {1..600}; do
			ringprof script -F comm,trace profile.rprof 2>/dev/null >readings
			awk -F'[ =]' '/^allocate name=memory.resident/ && $5 >= 64 * 2^20 { exit 1 }' readings ||
				exit 0
			sleep 0.1
		done
		exit 1
	EOF
	ringprof record --source perf -F 0 --counters -- "$PROGRAMS/allocate" 64 bash await-reading
	awk -F'[ =]' '/^allocate name=memory.resident/ && $5 > 68 * 2^20 { exit 1 }' readings
	grep -m1 -E '^\[machine\] name=memory.used value=[0-9]{7,} unit=bytes$' readings
}

@test "--private refuses --logs" {
	run -2 ringprof record --source perf --private --logs -o /dev/null -- true
	[[ $output == *'--logs does not go with --private'* ]]
}
