#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What trace does without the module. guest/syscalls.bats has the rest.

bats_require_minimum_version 1.5.0
load perf

setup_file() {
	probe_perf
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	trace=(ringprof trace --source perf)
}

@test "a glob that matches no system call is refused, as is a file that cannot be written" {
	run -2 ringprof record --source perf --syscalls='read,opne*' -- true
	[[ $output == *"no system call matches 'opne*'"* ]]
	run -1 "${trace[@]}" -- touch ran
	[[ $output == *'--syscalls needs the module'* ]]
	run -1 "${trace[@]}" --counters -o missing/lines -- touch ran
	[[ $output == *'cannot write missing/lines: No such file'* && ! -e ran ]]
}

@test "trace exits with the command's status, and prints what came before a signal" {
	needs_perf
	run -7 "${trace[@]}" --counters -o lines -- sh -c 'exit 7'
	[[ -z $output && $(stat -c %a lines) == 600 ]]
	grep -F ': [machine]/0 counter(name: "memory.used", value: ' lines

	run -143 setsid -w "${trace[@]}" --counters --summary -- sh -c 'kill 0; exec sleep 600'
	[[ ${lines[0]} == Event*Count*Errors* && ${lines[1]} == counter* ]]
}

@test "a closed pipe ends the trace quietly, and a full disk with an error" {
	needs_perf
	sleep 600 3>&- &
	run -0 timeout 60 bash -o pipefail -c '"$@" | head -1' bash "${trace[@]}" --counters -p $! -o -
	((${#lines[@]} == 1))
	run -1 timeout 60 "${trace[@]}" --counters -p $! -o /dev/full
	kill $!
	[[ ${#lines[@]} == 2 && $output == *'cannot write /dev/full: No space left'* ]]
}
