#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Code that a program generates and names in a perf map or a jitdump, through perf events.

load perf
load ../runtimes

WHOLE='_start;[^;]+;[^;]+;main;outer;middle;step_\[j\];hot'

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	cd "$BATS_TEST_TMPDIR" || return
}

record_case() {
	record_with "$1" "${@:2}" -- "$PROGRAMS/runtimes-jit" "$1"
}

@test "generated: code without a frame pointer loses no caller, in memory or from a .dll" {
	record_case bare
	expect_stacks bare bare "$WHOLE"
	record_case dll
	expect_stacks dll dll "$WHOLE"
}

@test "generated: a frame that cannot be measured ends the stack, and is not stepped over" {
	record_case opaque
	expect_stacks opaque opaque '\[truncated\];step_\[j\];hot'
	jq -e '.truncated["generated-code"] >= 20' opaque.json
	record_case bare --no-runtimes
	expect_stacks bare bare '\[truncated\];step_\[j\];hot'
}

@test "generated: a map that is written anew, replaced, or written at exit gives its names" {
	local name
	for name in again replaced at-exit; do
		record_case $name
		expect_stacks $name $name "$WHOLE"
	done
}

@test "generated: the first of over a million entries gives its name" {
	record_case million
	expect_stacks million million "$WHOLE"
}

@test "generated: a dump that is empty when it is mapped is read, and so is a map beside a dump" {
	record_case late-dump
	expect_stacks late-dump late-dump "$WHOLE"
	record_case both
	expect_stacks both both "$WHOLE"
}

@test "generated: a recording that ends before a dump is whole says so" {
	start_waiting "$PROGRAMS/runtimes-jit" half-dump
	record_with half -p "$waiter" -d 0.5 || true
	kill "$waiter"
	grep 'has not written all of its jitdump yet' half.err
}

SCORE='function score() { let sum = 0; for (let i = 0; i < 1e5; i++) sum += i ^ sum; return sum }
	for (const end = Date.now() + 500; Date.now() < end;) score()'

@test "generated: Node's function has one name, whichever compiler made it" {
	echo "$SCORE" >app.js
	local flag
	for flag in --perf-prof --perf-basic-prof; do
		record_with node -- node $flag app.js
		(($(samples node ';score_\[j\]') >= 100 && $(samples node 'JS:|LazyCompile:') == 0))
	done
}

@test "generated: Node without names is told once what would help" {
	echo "$SCORE" >app.js
	record_with node -- sh -c 'node app.js; node app.js'
	[[ $(grep -c -- --perf-basic-prof node.err) == 1 ]]
	ringprof info node.rprof | grep -- --perf-basic-prof
}

@test "generated: info blames the C code that lacks unwind information, not a runtime's frame" {
	echo 'end=2 [truncated];work_[j]|module=app.py;memset|module=/lib/libc.so 1' |
		"$TOOLS/make_profile" profile.rprof
	ringprof info profile.rprof | grep '1 /lib/libc.so: code without unwind information'
}

@test "generated: a copy of a file's code has the file's names, unless a byte differs" {
	record_with same -- "$PROGRAMS/stacks-moved" same
	expect_share same moved 90 '_start;.*;main;hot(;|$)'
	record_with changed -- "$PROGRAMS/stacks-moved" changed
	(($(samples changed ';hot') == 0 && $(samples changed '^=moved;.*_\[j\]') >= 20))
}
