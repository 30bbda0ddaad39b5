#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The timer is off unless a target runs, and yet every share and count is true.
# bats file_tags=core

load ../work
load ../interrupts

TRACING=/sys/kernel/tracing

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	echo 0 | tee $TRACING/events/{enable,irq{,_vectors}/filter} >/dev/null
	echo local >$TRACING/trace_clock
	[[ ! -d /sys/fs/cgroup/target ]] || rmdir /sys/fs/cgroup/target
}

# all_periods NAME HZ: the samples and the idle count together are the rate times the duration.
all_periods() {
	local due
	due=$(jq ".duration_s * $2 | floor" "$1.json")
	within $(($(field "$1" samples) + $(field "$1" idle))) "$due" $((due / 50))
}

# The default clock is printed in whole microseconds, which is too coarse. The TSC counts nanoseconds.
trace_events() {
	local event
	echo x86-tsc >$TRACING/trace_clock
	echo 8192 >$TRACING/buffer_size_kb
	echo >$TRACING/trace
	for event; do
		echo 1 >"$TRACING/events/$event/enable"
	done
}

# traced_periods FROM TO: the periods at 20,000 Hz between such lines of the kernel's own trace.
# Timer interrupts are left out if they are traced: one that follows a point can hardly hold another.
traced_periods() {
	echo 0 >$TRACING/events/enable
	awk -v from="$1" -v to="$2" '$0 ~ to && began { total += $4 - began; began = 0 }
		$0 ~ from { began = $4 }
		began && /local_timer_e/ { total += /_exit/ ? -$4 : $4 }
		END { print int(total / 50000) }' $TRACING/trace
}

@test "an idle CPU has under 100 interrupts a second, and its periods count as idle" {
	record idle -a -F 1000 -- bash -c 'sleep 1; interrupt_rate 0 sleep 2 >rate'
	below "$(<rate)" 100
	all_periods idle 1000
}

@test "each rotated file has the idle time of its own period" {
	ringprof record --source module --symbols table -a -F 1000 --rotate 1 -o part.rprof -- sleep 3.5
	local files=(part-*.rprof)
	cp "${files[1]}" second.rprof
	read_back second
	all_periods second 1000
	(($(field second idle) > 800))
}

@test "a task that is no target is not interrupted, and does not count as idle" {
	mkfifo go over
	{ read -r <go && interrupt_rate 0 "$PROGRAMS/bursts" spin 1 0 300000 >rate && echo >over; } 3>&- &
	record other -F 5000 -- bash -c 'echo >go; read -r <over; sleep 0.5'
	# The kernel's own tick takes 250.
	below "$(<rate)" 500
	within "$(field other idle)" 2500 400
}

# Each burst has one point or none, so the limit is nearly four standard errors.
@test "work that wakes for 100 us in each period has its true share, for few more interrupts" {
	local alone target
	alone=$(interrupt_rate 0 "$PROGRAMS/bursts" spin 300 1000 100)
	for target in -a ''; do
		record short $target -F 2000 -- \
			bash -c 'interrupt_rate 0 "$PROGRAMS/bursts" spin 3000 1000 100 >rate 2>spent'
		within "$(samples short '^=bursts;')" $(($(<spent) / 500)) 85
		below "$(<rate)" $((alone + 500))
	done
}

# A good part of each burst is the switch away from it, during which no interrupt can arrive.
@test "so has work that only wakes and sleeps again" {
	trace_events sched/sched_switch
	record shortest -F 20000 -- "$PROGRAMS/bursts" spin 16000 170 0
	local due
	due=$(traced_periods 'next_comm==bursts' 'prev_comm==bursts')
	within "$(samples shortest '^=bursts;')" "$due" $((due / 6))
}

# The softirqs come at ticks. Neither the period nor the bursts keep step with those, or a run's one
# phase would decide whether they find the CPU idle.
@test "softirqs on an idle CPU have their true share" {
	[[ $KERNEL != *-rt ]] || skip "PREEMPT_RT runs softirqs in threads"
	echo 'common_pid == 0' | tee $TRACING/events/irq{,_vectors}/filter >/dev/null
	trace_events irq/softirq_{entry,exit} irq_vectors/local_timer_{entry,exit}
	record soft -a -F 19997 -- bash -c 'interrupt_rate 0 "$PROGRAMS/bursts" sockets 4800 20013 25 >rate'
	local due
	due=$(traced_periods softirq_entry softirq_exit)
	((due > 1000))
	within "$(samples soft '^swapper.*softirq')" "$due" $((due / 5))
	below "$(<rate)" 2000
}

@test "a running task that joins the cgroup is sampled from then on" {
	mkdir /sys/fs/cgroup/target
	record joined --cgroup target -F 5000 -- chrt --fifo 1 bash -c \
		'echo $$ >/sys/fs/cgroup/target/cgroup.procs; exec "$PROGRAMS/bursts" spin 1 0 50000'
	within "$(samples joined '^=bursts;')" 250 5
}
