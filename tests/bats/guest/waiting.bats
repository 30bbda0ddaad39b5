#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Off-CPU time, and the stacks of threads that wait. tests/bats/icount/waiting.bats checks lengths.

bats_require_minimum_version 1.5.0
load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	waiting=$PROGRAMS/waiting
}

teardown() {
	[[ -z ${waiter:-} ]] || kill -9 "$waiter"
}

# bats test_tags=core
@test "each wait has its caller, its kernel stack, its waker and the waker's stack" {
	record_kind off-cpu phases --off-cpu-wakers -F 0 -- "$waiting" phases
	thread='^phases;[^;]+;start_thread;go_through_phases'
	(($(samples phases "$thread;take_a_nap;.*nanosleep.*;schedule_\[k\]") > 0))
	(($(samples phases "$thread;wait_on_mutex;.*futex_wait.*;schedule_\[k\]") > 0))
	(($(samples phases "$thread;wait_on_pipe;.*pipe_read.*;schedule_\[k\]") > 0))
	[[ $(field phases lost) == 0 && $(field phases complete) == $(field phases user_stacks) ]]
	[[ $(ringprof report --event off-cpu phases.rprof) == *'--user-only charges it'* ]]
	[[ $(ringprof report --event off-cpu --user-only phases.rprof) != *'charges it'* ]]

	ringprof script --event off-cpu -F trace --comm phases --focus wait_on_mutex phases.rprof |
		grep -E '^state=sleep waker=waiting \([0-9]+\) waker_stack=_start;.*;phases;release_mutex;'
	ringprof script --event off-cpu -F trace --comm phases --focus take_a_nap phases.rprof |
		grep -F 'state=sleep waker=[interrupt]'
}

# bats test_tags=core
@test "a wait that began before the recording and outlasts it counts for all of it" {
	start_waiting "$waiting" asleep
	await is_asleep "$waiter"
	record_kind off-cpu asleep --off-cpu -F 0 -p "$waiter" -d 0.3
	(($(samples asleep "^waiting;$MAIN;asleep;wait_on_pipe;.*pipe_read") >= 300000))
	[[ $(ringprof script --event off-cpu -F trace asleep.rprof) == 'state=sleep open=both' ]]
}

# bats test_tags=core
@test "a wait is told apart as for I/O, for a CPU, or for a cgroup's quota" {
	head -c 400K /dev/zero >disk
	disk=$(losetup --find --show disk)
	echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/capped
	echo 5000 50000 >/sys/fs/cgroup/capped/cpu.max
	ln -s "$waiting" capped
	# At a real-time priority dd must wait: the worker of the disk cannot preempt it and finish first.
	record_kind off-cpu states --off-cpu=0 -F 0 -- taskset 1 sh -c "
		chrt --fifo 1 dd if=$disk of=/dev/null bs=4k iflag=direct status=none
		$waiting busy 400 & $waiting busy 400; wait
		echo 0 >/sys/fs/cgroup/capped/cgroup.procs; exec ./capped busy 100"
	losetup -d "$disk"
	rmdir /sys/fs/cgroup/capped
	echo -cpu >/sys/fs/cgroup/cgroup.subtree_control

	ringprof script --event off-cpu -F comm,trace states.rprof | cut -d' ' -f1,2 | sort -u >seen
	cat seen
	grep -x 'dd state=io' seen
	grep -x 'waiting state=preempted' seen
	grep -x 'capped state=throttled' seen
	run ! grep -Ex '(dd|waiting) state=throttled' seen
}

@test "stacks names a deadlock, groups equal stacks, and sees running and stuck threads" {
	start_waiting "$waiting" deadlock
	await is_asleep "$waiter" left right stuck idle
	# One line for each group.
	ringprof stacks --symbols table "$waiter" | awk -v RS= '{ gsub(/\n +/, "<"); print }' >groups
	cat groups
	grep -E '^1 thread, sleeping: left [0-9]+<.*futex.*<lock_first_then_second .*<start_thread' groups
	grep -E '^1 thread, sleeping: right [0-9]+<.*futex.*<lock_second_then_first .*<start_thread' groups
	grep -E '^20 threads, sleeping: idle( [0-9]+){20}<.*<idle \(waiting\)' groups
	grep -E '^1 thread, in uninterruptible sleep: stuck .*<kernel_clone.*<wait_for_vfork ' groups
	grep -E '^1 thread, running: busy .*<spin \(waiting\)<start_thread' groups
	[[ $(wc -l <groups) == 6 ]]
	run ! grep truncated groups
	grep -q '^TracerPid:.0' "/proc/$waiter/status"
}
