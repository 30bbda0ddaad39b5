#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A profile of each released format version still opens, whole. Never record these files anew.

bats_require_minimum_version 1.5.0

setup() {
	cd "$ROOT/tests/profiles" || return
}

@test "format 1: every stack, without a warning" {
	run -0 ringprof export -f folded v1.rprof
	[[ $output == "$(<v1.folded)" ]]
}

@test "format 1: its figures, lines and processes" {
	ringprof info --json v1.rprof | jq -e '.version == 1 and .samples == 101 and .idle == 4 and
		.complete == 97 and .lost == 0 and .frequency == 1000 and .duration_s == 0.113228'
	ringprof report --by line v1.rprof | grep -E ' 2 .* errno-loc\.c:26 +__errno_location$'
	ringprof report --processes v1.rprof | grep -E '^164 .* 40\.0 ms .*\./work forked child 40$'
}

@test "format 1: waits, system calls, tracepoints and probes, with their fields" {
	run -0 ringprof script -F comm,event,period,trace --event 'off-cpu,syscall,sched*,uprobe*' \
		v1-events.rprof
	[[ $output == "$(<v1-events.script)" ]]
}

@test "format 2: every stack, with its addresses and lines" {
	run -0 ringprof script -F comm,ip,sym,symoff,dso,srcline v2.rprof
	[[ $output == "$(<v2.script)" ]]
	ringprof info --json v2.rprof | jq -e '.version == 2 and .lost == 0'
}

@test "format 3: every stack, with its time, addresses and lines" {
	run -0 ringprof script -F comm,time,ip,sym,symoff,dso,srcline v3.rprof
	[[ $output == "$(<v3.script)" ]]
	ringprof info --json v3.rprof | jq -e '.version == 3 and .lost == 0'
}
