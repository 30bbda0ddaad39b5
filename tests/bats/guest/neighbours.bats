#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A recording shares the machine: with idle CPUs, real-time tasks, hotplug and memory limits.
# bats file_tags=core

bats_require_minimum_version 1.5.0
load ../work
load ../interrupts

CPU1=/sys/devices/system/cpu/cpu1/online
GROUP=/sys/fs/cgroup/limited
THROTTLE=/proc/sys/kernel/sched_rt_runtime_us
RECORD=(ringprof record --source module --symbols table)

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir -p $GROUP/inner
}

teardown() {
	if [[ -n ${spinner:-} ]]; then
		kill "$spinner"
		wait "$spinner" || true
		reserve 50000000
		softirq_threads --other 0
	fi
	echo 1 >$CPU1
	await grep -qx 0 /sys/module/ringprof/refcnt
	await rmdir $GROUP/inner $GROUP
}

# reserve NANOSECONDS: since Linux 6.12, other tasks have so much of each second, throttling or not.
reserve() {
	local file
	for file in /sys/kernel/debug/sched/fair_server/cpu*/runtime; do
		[[ ! -e $file ]] || echo "$1" >"$file"
	done
}

# softirq_threads POLICY PRIORITY: before Linux 6.5, a CPU's softirqs wait for its ksoftirqd once that
# is woken, and RCU with them. The kernel may then hold up all who attach a probe.
softirq_threads() {
	[[ $KERNEL != @(5.10|6.1|6.1-*) ]] || pgrep ksoftirqd | xargs -n1 chrt "$1" --pid "$2"
}

# beside_spinner ITS_CPU OTHER_CPU: every kind of request is served while the spinner lives.
beside_spinner() {
	[[ $KERNEL != *-rt ]] || skip "on PREEMPT_RT the kernel itself warns that such a task stalls RCU"
	taskset -pc "$2" $BASHPID
	# This stays off: once the reserve has been changed, Linux 6.12 may refuse any write here.
	[[ $(<$THROTTLE) == -1 ]] || echo -1 >$THROTTLE
	reserve 0
	softirq_threads --fifo 2
	timeout 150 taskset -c "$1" chrt --fifo 1 "$PROGRAMS/bursts" spin 1 0 200000000 3>&- &
	spinner=$!
	await pgrep -x =bursts
	"${RECORD[@]}" -o excluded.rprof -C "$2" --off-cpu --buffer 1M -- true
	pgrep -x =bursts
	[[ $KERNEL != @(5.10|6.1|6.1-*) ]] || skip "one session was served; a second needs RCU, which such a task can stall here"
	record included -a --buffer 1M -d 0.3
	ringprof stacks "$(pgrep -x =bursts)" | grep spin
	pgrep -x =bursts
	(($(samples included '^=bursts;.*spin') > 100))
}

needs_charged_rings() {
	[[ $KERNEL != 5.10 ]] || skip "this kernel cannot map pages that are charged to a cgroup"
}

limited() {
	(echo $BASHPID >$GROUP/inner/cgroup.procs && exec "$@")
}

# Earlier tests may have left it work to do.
is_idle() {
	(($(interrupt_rate "$1" sleep 0.5) < 100))
}

@test "a CPU that is idle throughout is left alone, and its periods count as idle" {
	taskset -pc 0 $BASHPID
	await is_idle 1
	record idle -C 1 -a -F 1000 -- bash -c 'interrupt_rate 1 sleep 2 >rate'
	below "$(<rate)" 100
	local due
	due=$(jq '.duration_s * 1000 | floor' idle.json)
	within $(($(field idle samples) + $(field idle idle))) "$due" $((due / 5))
}

@test "a real-time task that owns CPU 1 holds nothing up" {
	beside_spinner 1 0
}

@test "nor does one that owns CPU 0" {
	beside_spinner 0 1
}

# The function runs on the dying CPU, before and after it is marked offline.
@test "a session ends although a CPU went offline while a kprobe filled its ring" {
	needs_x86 "its spin locks out of line"
	"${RECORD[@]}" -o probed.rprof -a --buffer 64K -e kprobe:_raw_spin_lock_irqsave -- bash -c \
		"for turn in 1 2 3; do echo 1 >$CPU1; echo 0 >$CPU1; done"
	await grep -qx 0 /sys/module/ringprof/refcnt
}

@test "rings are charged to the opener's cgroup, also for a CPU that comes online later" {
	needs_charged_rings
	echo 0 >$CPU1
	limited "${RECORD[@]}" -o charged.rprof --buffer 16M -- bash -c "
		grep '^kernel ' $GROUP/memory.stat; echo 1 >$CPU1; grep '^kernel ' $GROUP/memory.stat" >charged
	local sizes
	mapfile -t sizes < <(awk '{ print int($2 / 2^20) }' charged)
	within "${sizes[0]}" 19 3
	within $((sizes[1] - sizes[0])) 16 1
}

@test "a CPU comes online although its ring is held up by memory.high" {
	needs_charged_rings
	echo 0 >$CPU1
	limited "${RECORD[@]}" -o throttled.rprof --buffer 64M 3>&- &
	await test -e throttled.rprof
	cat $GROUP/memory.current >$GROUP/memory.high
	echo 1 >$CPU1
	# The whole ring would have taken far longer than this, with the hotplug lock held.
	(($(awk '$1 == "kernel" { print $2 }' $GROUP/memory.stat) < 128 << 20))
	echo max >$GROUP/memory.high
	pkill -x ringprof
	wait
}

@test "rings that a memory limit has no room for are refused, and nothing is killed" {
	echo 64M >$GROUP/memory.max
	run -1 limited "${RECORD[@]}" --buffer 128M -- true
	[[ $output == *"cannot make a ring of 128"*cgroup*--buffer*memory.max* ]]
	grep -x 'max 0' $GROUP/memory.events

	needs_charged_rings
	# A reader that cannot see its limit is refused by the module.
	run -1 limited unshare -m sh -c "umount /sys/fs/cgroup; exec ${RECORD[*]} --buffer 128M -- true"
	[[ $output == *"cannot make a ring of 128"*cgroup*--buffer*memory.max* ]]
	grep -x 'oom 0' $GROUP/memory.events
}

@test "the default rings fit a memory limit, with events too" {
	needs_charged_rings
	echo 64M >$GROUP/memory.max
	limited "${RECORD[@]}" -o fitted.rprof --off-cpu -- grep '^kernel ' $GROUP/memory.stat >charged
	within "$(awk '{ print int($2 / 2^20) }' charged)" 14 6
	grep -x 'oom 0' $GROUP/memory.events
}
