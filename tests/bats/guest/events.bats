#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# record -e: tracepoints, counters, kprobes and uprobes.

bats_require_minimum_version 1.5.0
load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	waiting=$PROGRAMS/waiting
}

teardown() {
	echo 1 >/sys/devices/system/cpu/cpu1/online
}

@test "sched:sched_switch is counted as perf stat counts it, decoded, under the right callers" {
	record_kind sched:sched_switch switches -F 0 --buffer 16M -e sched:sched_switch -- \
		perf stat -x, -o counted -e sched:sched_switch taskset 1 "$waiting" ping_pong 1500
	counted=$(awk -F, '/sched_switch/ { print $1 }' counted)
	((counted >= 3000))
	# How far perf stat follows a thread into its exit depends on the kernel.
	exiting=$(samples switches '^(waiting|echo);.*;do_exit_')
	within $(($(samples switches '^(taskset|waiting|echo);') - exiting / 2)) "$counted" \
		$((counted / 100 + exiting / 2))
	(($(samples switches "^waiting;$MAIN;ping_pong;.*;__schedule_\[k\]$") >= 1200))
	[[ $(samples switches '__schedule_\[k\];__schedule') == 0 && $(field switches lost) == 0 ]]
	ringprof script -F trace --comm echo switches.rprof |
		grep -Em1 '^prev_comm=echo prev_pid=[0-9]+ prev_prio=120 .* next_comm=waiting next_pid='
}

@test "probes and counters count known numbers, each with its own options" {
	record_kind "uprobe:*" probes -F 0 -e "uprobe:$waiting:probed" \
		-e kprobe:__x64_sys_getppid,page-faults/period=10/ \
		-e 'syscalls:sys_e*_getppid/unwind=none/' -- \
		taskset 1 sh -c "$waiting calls 123; $waiting touch_pages 500"
	[[ $(<probes.folded) =~ ^waiting\;$MAIN\;calls\;probed\ 123$ ]]
	read_kind 'kprobe:*' probes
	[[ $(samples probes "^waiting;$MAIN;calls;probed;syscall;.*getppid_\[k\]$") == 123 ]]
	read_kind page-faults probes
	within "$(samples probes "^waiting;$MAIN;touch_pages")" 500 10
	read_kind 'syscalls:*' probes
	[[ $(samples probes '^waiting;') == 246 && $(samples probes ';main;') == 0 ]]
}

@test "the recorder causes no events of its own, and a CPU that comes online gets the events" {
	# The CPU gets its events a moment later. What waits for that must not be named ringprof.
	ln -s "$(command -v ringprof)" reader
	cat >await-events <<-'EOF'
		for _ in $(seq 50); do
			taskset 2 sleep 0.5
			./reader script -F cpu --event 'raw*' --cpu 1 all.rprof | grep -q . && break
		done 2>/dev/null
	EOF
	echo 0 >/sys/devices/system/cpu/cpu1/online
	record_kind raw_syscalls:sys_enter all -F 0 -a -e raw_syscalls:sys_enter/unwind=none/ \
		-e "uprobe:$waiting:probed" -- sh -c "echo 1 >/sys/devices/system/cpu/cpu1/online
			sh await-events; taskset 2 $waiting calls 50"
	[[ $(samples all '^ringprof') == 0 ]]
	(($(ringprof script -F cpu --event 'raw*' --comm waiting --cpu 1 all.rprof | wc -l) >= 50))
}

@test "list shows events, and record refuses those that are not there" {
	[[ $(ringprof list 'sched:sched_swi*') == 'sched:sched_switch '*tracepoint ]]
	ringprof list page-faults | grep '^page-faults '
	run -1 ringprof record -e sched:nothing -- true
	[[ $output == *'no such event'*'ringprof list'* ]]
	run -1 ringprof record -e kprobe:nothing_here -- true
	[[ $output == *'no such function'*kallsyms* ]]
	run -1 ringprof record -e "uprobe:$waiting:nothing" -- true
	[[ $output == *'has no function of that name'* ]]
	run -1 ringprof record -e cycles -- true
	[[ $output == *'has no PMU'* && ! -e profile.rprof ]]
}
