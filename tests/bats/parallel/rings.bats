#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Four CPUs write their rings while the reader empties them.
# bats file_tags=core

load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	touch stop
}

# A ring of 64K holds fewer than a thousand calls, so each has then wrapped.
each_cpu_has_calls() {
	for cpu in 0 1 2 3; do
		(($(grep -cF "(fd: 100$cpu," lines) >= 1000)) || return
	done
}

@test "each of the four CPUs has a host thread of its own" {
	run "$PROGRAMS/every-cpu" race 100
	[[ ${lines[*]} == "0+1 0+2 0+3 1+2 1+3 2+3" ]]
}

@test "in rings that wrap, each call arrives once, whole and in order, or is counted as lost" {
	ringprof trace --buffer 64K --syscalls=pread64 -o lines -- \
		"$PROGRAMS/every-cpu" calls stop >made 2>messages 3>&- &
	recorder=$!
	await each_cpu_has_calls
	touch stop
	wait "$recorder"

	local arrived lost
	arrived=$(awk -F'[:,)] *' '/^LOST/ { next }
		{ sub(/.*pread64\(/, ""); arrived++ }
		$6 != $8 || $6 && $4 != sprintf("0x%x", $6) || $2 in last && $6 <= last[$2] {
			print "wrong: " $0 >"/dev/stderr"; exit 1
		}
		{ last[$2] = $6 }
		END { print arrived }' lines)
	lost=$(tr -d , <messages | sed -n 's/^ringprof:.* \([0-9]*\) events were lost.*/\1/p')
	echo "$arrived arrived and ${lost:=0} were lost, of $(<made)"
	((arrived + lost == $(<made)))
}

@test "programs on four CPUs at once each have their own whole stacks" {
	record spinners -F 250 -- sh -c 'for cpu in 0 1 2 3; do
			taskset -c $cpu "$PROGRAMS/work-static" spin cpu$cpu 200 &
		done; wait'
	for cpu in 0 1 2 3; do
		expect_stacks spinners cpu$cpu "$MAIN;spin;outer;hot"
	done
}
