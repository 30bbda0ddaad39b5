#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What the SDK and traced calls make of jumps, signals, pauses and overwritten memory.

bats_require_minimum_version 1.5.0
load ../work
load ../sdk
load perf

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	source=perf
	mishaps=$PROGRAMS/sdk-mishaps
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ -z ${recorder:-} ]] || kill -KILL "$recorder" 2>/dev/null || true
}

# has_printed COUNT: so many lines.
has_printed() {
	(($(wc -l <printed) >= $1))
}

# converse OPTION...: records in the background a program that reads descriptor 5, once it is ready.
converse() {
	mkfifo input
	touch printed
	ringprof record --source perf --symbols table -F 0 "$@" <input >printed 3>&- &
	recorder=$!
	exec 5>input
	await has_printed 1
}

@test "mishaps: a program that overwrites its board keeps its samples" {
	listen --markers -- "$mishaps" overwrite
	[[ $(grep -c 'has overwritten the memory' said) == 1 ]]
	read_back profile
	(($(samples profile ';overwrite;burn') > 0))
}

@test "mishaps: a child does not inherit a pause that began after the fork" {
	listen -F 0 --markers -- "$mishaps" fork-then-pause
	[[ $(notes) == 'marker: name=child' ]]
}

@test "mishaps: a handler that longjmp left is not the caller of the next" {
	listen -F 0 --calls -- "$mishaps" dispatch
	diff - <(chains) <<-'END'
		main 1
		main;dispatch 1
		main;dispatch;first 10
		main;dispatch;roomy 10
		main;dispatch;second 10
	END
}

@test "mishaps: markers go on after a signal handler has jumped out of one" {
	listen -F 0 --markers -- "$mishaps" leave-marker
	[[ $(notes) == $'marker: name=before\nmarker: name=after' ]]
}

@test "mishaps: the calls of a handler that interrupts a hook and exits are counted" {
	listen -F 0 --calls -- "$mishaps" exit-in-hook
	[[ $(calls quit) == 1 && $(calls tidy_up) == 5 && $(count .lost) == 0 ]]
}

@test "mishaps: a thread releases its channel to a recorder that was killed" {
	converse --markers -- "$mishaps" outlive
	kill -KILL "$recorder"
	wait "$recorder" || true
	recorder=''
	echo >&5
	await has_printed 2
	[[ $(tail -n 1 printed) == released ]]
}

@test "mishaps: spans that longjmp left are recorded as unfinished" {
	listen -F 0 --markers -- "$mishaps" leave-spans
	[[ $(notes | grep -cx 'span: name=left state=unfinished') == 7 ]]
}

@test "mishaps: calls that are open at the exit count after a drop too" {
	listen -F 0 --calls --buffer 64K -- "$mishaps" exit-after-flood
	(($(count .events.call) + $(count .lost) == 200002))
	[[ $(calls main) == 1 ]]
}

# The 18 MB of stacks may fill a few segments on the way down, but none after that.
@test "mishaps: the stacks of deep open calls do not end one segment after another" {
	listen -F 0 --calls -- "$mishaps" deep
	[[ $(count .events.call) == 303003 ]]
	(($(LC_ALL=C grep -ao $'\x89RPROF' profile.rprof | wc -l) <= 8))
}

@test "mishaps: a span that begins during ctl pause is left out" {
	converse --markers -- "$mishaps" straddle
	ringprof ctl -p "$recorder" pause
	echo >&5
	await has_printed 2
	ringprof ctl -p "$recorder" resume
	echo >&5
	wait "$recorder"
	[[ $(notes) == $'span: name=before\nspan: name=after' ]]
}

@test "mishaps: ctl enables a marker that no program has yet" {
	converse -- sh -c "echo ready; read -r _; '$speak' each"
	run -0 ringprof ctl -p "$recorder" enable load
	[[ $output == 'enabled load: 0 matches'* ]]
	echo >&5
	wait "$recorder"
	[[ $(notes) == 'counter: name=load value=0.25' ]]
}
