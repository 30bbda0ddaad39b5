#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Rotation and the flight recorder through the module, against a clock that counts instructions.

bats_require_minimum_version 1.5.0
load ../always

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	record=(ringprof record --source module --symbols table)
}

# The timer fires once in each period, and the one CPU is never idle: so every period has a sample.
@test "rotated files lose and repeat no sample at their joins" {
	# It runs before the recording does: a program that is starting leaves the CPU idle at times.
	start_spinner
	# Copies of over 16 KiB, as of the recorder's own stacks, lower the rate while a ring is filling.
	"${record[@]}" -a -F 5000 -d 0.45 --rotate 0.1 --stack-size 8K
	kill "$spinner"
	files=(profile-*.rprof)
	((${#files[@]} == 5))
	cat "${files[@]}" >all
	[ "$(figure all lost)" = 0 ]
	[ "$(figure all throttled)" = 0 ]
	# Periods that pass with interrupts off are sampled together, so only the last of those is due.
	sample_times all | awk 'NR == 1 { first = $1 }
		NR > 1 && $1 != last { lag = (last - first) / 200 - (NR - 2); wrong += lag < -1.5 || lag > 2 }
		{ last = $1 }
		END { print NR, "samples,", wrong + 0, "out of step"; exit wrong || NR < 2200 }'
}

# weight FILE KIND FUNCTION: milliseconds, at 1,000 Hz.
weight() {
	ringprof export -f folded --event "$2" "$1" | awk -v name=";main;$3[; ]" -v kind="$2" '
		$0 ~ name { total += $NF } END { print int(total / (kind == "cpu" ? 1 : 1000)) }'
}

# dump_of OPTION...: records, and sets $dump to the one dump that there must be.
dump_of() {
	"${record[@]}" "$@" 2>messages
	cat messages
	dump=$(echo profile-*.rprof)
	[ -f "$dump" ]
}

@test "--stall: the dump has a stall that computes, and the last second, and reads on its own" {
	cp "$PROGRAMS/stall" .
	dump_of --last 1 --stall 100 -- ./stall 200 compute 50
	rm stall
	holds "$(figure "$dump" duration_s) >= 1 && $(figure "$dump" duration_s) < 1.3"
	holds "($(weight "$dump" cpu planted_computation) - 200) ^ 2 < 15 ^ 2"
	[ "$(ringprof script --event stall -F time "$dump" | grep -c .)" -ge 1 ]
	ringprof export -f folded "$dump" >stacks
	run -1 grep 'stall+0x' stacks
}

@test "--stall: the dump has a stall that blocks" {
	dump_of --last 1 --stall 100 -- "$PROGRAMS/stall" 20 block 50
	holds "($(weight "$dump" off-cpu planted_wait) - 200) ^ 2 < 5 ^ 2"
}

@test "--stall: a heartbeat that stays away causes a dump with the wait so far" {
	dump_of --last 5 --stall 100 -- "$PROGRAMS/stall" 5 hang
	grep -q 'for a missing heartbeat' messages
	holds "($(weight "$dump" off-cpu planted_wait) - 1200) ^ 2 <= 120 ^ 2"
}

@test "--stall: dumps are SECONDS apart, and one that was put off still has its stall" {
	"${record[@]}" --last 1 --stall 100 -- "$PROGRAMS/stall" 20 block 20 block 5 block 200
	dumps=(profile-*.rprof)
	((${#dumps[@]} == 2))
	holds "$(weight "${dumps[1]}" off-cpu planted_wait) > 390"
}

@test "--stall: a slow system call causes a dump, in a program without the SDK" {
	dump_of --last 1 --stall 100 --syscalls='*sleep' -- sh -c 'sleep 0.02; sleep 0.2; sleep 0.05'
	grep -q 'for a slow system call' messages
	ringprof export -f folded --event syscall "$dump" | grep -E '^sleep;.*nanosleep.*;sys_'
	ringprof script --event syscall -F period "$dump" | grep -E '^ *20[0-9]{7}\b'
}

@test "ctl: a tracepoint and a system call are recorded only while they are enabled" {
	cat >steps <<-'STEPS'
		for action in status disable enable; do
			for glob in 'sched:*' 'mkdir*'; do
				[ $action = status ] || ringprof ctl $action "$glob" || exit
			done
			cp /usr/bin/mkdir ./$action && ./$action made-$action || exit
		done
	STEPS
	"${record[@]}" -F 0 -e sched:sched_process_exit --syscalls=mkdir -- sh steps
	for kind in sched:sched_process_exit syscall; do
		ringprof script --event $kind -F comm >names
		[ "$(grep -oE 'status|disable|enable' names | xargs)" = 'status enable' ]
	done
}
