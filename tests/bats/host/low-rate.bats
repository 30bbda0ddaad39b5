#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What a recording through perf events still holds at the rate of one that is left running.

load perf

setup_file() {
	probe_perf
}

@test "at 19 Hz, a program that runs for under a second has its command line" {
	needs_perf
	cd "$BATS_TEST_TMPDIR"
	ringprof record --source perf -F 19 -- sh -c '"$0" spin brief 900; true' "$PROGRAMS/work-a"
	ringprof report --by command | grep 'work-a spin brief 900'
}
