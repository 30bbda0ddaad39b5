#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What a recorded program cannot make the recorder do, through perf events.
# tests/bats/guest/strangers.bats has what needs the module, or a machine with nobody else on it.

bats_require_minimum_version 1.5.0
load ../work
load ../sdk
load perf
load views

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	source=perf
	stranger=$PROGRAMS/sdk-stranger
	cd "$BATS_TEST_TMPDIR" || return
}

needs_root() {
	((EUID == 0)) || skip "needs root"
}

@test "labels: none outlives a longjmp, wherever that lands and whatever runs next" {
	for program in sdk-jumps sdk-jumps-clang; do
		listen -- "$PROGRAMS/$program"
		read_back profile
		for place in same_function inner_scope same_call other_handler recursion cold_branch; do
			(($(samples profile ";after_$place") > 0))
		done
		run ! grep 'stale.*after_' profile.folded
		[[ $(samples profile 'live_\[l\];.*after_') == $(samples profile 'after_(inner|cold)') ]]
	done
}

@test "strangers: the notes of calls are refused without --calls" {
	listen -F 0 -- "$stranger" forge-call
	[[ $(count .events.call) == 0 && $(count .lost_by_cause.reader) == 1 ]]
	grep 'has damaged a buffer' said
}

@test "strangers: paused time is counted and shown, and only if there was any" {
	listen -- "$stranger" shown sleep pause sleep resume sleep pause sleep
	ringprof info --json | jq -e '.paused_s >= 0.59 and .paused_s <= .duration_s - 0.6 and .lost == 0'
	[[ $(ringprof report --json | jq .paused_s) == $(count .paused_s) ]]
	ringprof info | grep -E '^Paused +[0-9.]+ m?s in all'
	ringprof report | grep -E '^Programs paused their own recording for [0-9.]+ m?s'
	listen -- "$stranger" shown
	[[ $(ringprof info && ringprof info --json && ringprof report --json) != *[Pp]aused* ]]
}

@test "strangers: a running program's memory is mapped only after the drop" {
	needs_root
	start_waiting "$stranger" await
	run -0 env LD_PRELOAD="$PROGRAMS/watch-parsing.so" \
		ringprof record --source perf -F 0 -d 0.1 -p "$waiter"
	echo >go
	[[ $output == *'SDK without capabilities'* && $output != *'with capabilities'* ]]
}

@test "strangers: the screen of a live top, which annotates binaries, has no capabilities" {
	needs_root
	start_waiting "$stranger" await
	in_terminal 80 24 "sh -c 'echo \$\$ >top.pid; exec ringprof top --source perf -p $waiter'"
	await shows ' live'
	grep -x 'CapPrm:.0*' "/proc/$(<top.pid)/status"
	press q 'exit 0'
	echo >go
}

@test "strangers: a JIT that has become another user has its names, and a planted map gives none" {
	needs_root
	start_waiting ringprof record --source perf -- sh -c \
		"$stranger planted-map & printf '/tmp/perf-%s.map ' \$! \$\$ >maps; wait
		exec $stranger become-nobody own-map await"
	await sh -c 'ringprof export -f folded profile.rprof 2>/dev/null | grep -q honest_name'
	echo >go
	wait "$waiter"
	xargs rm <maps
	read_back profile
	[[ $(samples profile planted_name) == 0 ]]
	grep "perf-[0-9]*.map is not read" profile.json
}
