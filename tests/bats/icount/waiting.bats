#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The lengths of waits and the number of context switches, which the host's load cannot change here.

load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	waiting=$PROGRAMS/waiting
	# At a real-time priority, the recorder cannot delay a thread that wakes on the one CPU.
	promptly=(chrt --fifo 1)
}

# bats test_tags=core
@test "computing and three sorts of wait have their times, and add up to each thread's life" {
	record_kind wall phases --off-cpu -- "${promptly[@]}" "$waiting" phases 1000 >lifetime
	within "$(samples phases '^phases;.*;go_through_phases;compute')" 100000 5000
	within "$(samples phases '^phases;.*;go_through_phases;take_a_nap')" 150000 7500
	within "$(samples phases '^phases;.*;go_through_phases;wait_on_mutex')" 200000 10000
	within "$(samples phases '^phases;.*;go_through_phases;wait_on_pipe')" 250000 12500
	within "$(samples phases '^phases;\[short waits\]')" 52000 5000
	within "$(samples phases '^phases;')" "$(<lifetime)" $(($(<lifetime) / 50))
	within "$(samples phases '^waiting;')" "$(<lifetime)" $(($(<lifetime) / 50))
}

@test "--longest finds a wait of 200 ms for a mutex, and its waker, among twenty idle threads" {
	record stall --off-cpu-wakers -- "${promptly[@]}" "$waiting" stall
	ringprof report --longest stall.rprof | tee longest
	awk -v RS= '/woken from/ { gsub(/\n/, " "); print; exit }' longest |
		grep -E '^ *(19[5-9]|20[0-9]) ms .* in wait_on_mutex .* held by holder .* woken from release_mutex'
}

@test "a starved thread sleeps for as long as it asked, and is queued behind the hog for the rest" {
	record starved --off-cpu -- "$PROGRAMS/locks" starve
	victim=(--comm victim --focus nanosleep --json starved.rprof)
	ringprof report --event off-cpu --by state "${victim[@]}" | tee states.json
	within "$(jq '.rows[] | select(.state == "sleep").self' states.json)" 15000 750
	within "$(jq '.rows[] | select(.state == "queued").self' states.json)" 288000 7500
	ringprof report --longest "${victim[@]}" |
		jq -e '.rows[0] | .state == "queued" and .cpu_had[0].thread == "hog"'
}

# bats test_tags=core
@test "sched:sched_switch is counted as perf stat counts it, decoded, under the right callers" {
	record_kind sched:sched_switch switches -F 0 --buffer 16M -e sched:sched_switch -- \
		perf stat -x, -o counted -e sched:sched_switch "${promptly[@]}" "$waiting" ping_pong 1510
	counted=$(awk -F, '/sched_switch/ { print $1 }' counted)
	((counted >= 3000))
	within "$(samples switches '^(chrt|waiting|echo);')" "$counted" $((counted / 100))
	(($(samples switches "^waiting;$MAIN;ping_pong;.*;__schedule_\[k\]$") >= 1200))
	[[ $(samples switches '__schedule_\[k\];__schedule') == 0 && $(field switches lost) == 0 ]]
	ringprof script -F trace --comm echo switches.rprof |
		grep -Em1 '^prev_comm=echo prev_pid=[0-9]+ prev_prio=98 .* next_comm=waiting next_pid='
}
