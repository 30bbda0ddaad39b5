#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Totals and deadlines that must hold when things go wrong. Idle time costs nothing on this clock.
# Without -i, mount and umount look for helpers among the host's files, and the clock leaps.

bats_require_minimum_version 1.5.0
load ../work

GOVERNOR=/sys/module/ringprof/parameters/max_cpu_percent

setup_file() {
	cp "$PROGRAMS/work-static" "$BATS_FILE_TMPDIR/work"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	mkdir -p disk
}

teardown() {
	echo 25 >"$GOVERNOR"
	umount -i disk 2>/dev/null || true
}

# due HZ: the samples that are due for the CPU time that `times` wrote to the file "busy".
due() {
	tr -s 'ms ' '\n' <busy | awk -v rate="$1" '{ total += $1 } END { print int(total * rate) }'
}

# bats test_tags=core
@test "with the reader stopped for 5 s, recorded plus lost is rate times busy time" {
	record stopped -F 10000 --buffer 256K -- bash -c 'sleep 0.2; kill -STOP $PPID
		./work spin during 400; sleep 4.6; kill -CONT $PPID
		sleep 0.2; ./work spin after 50; times >busy'
	local expected lost
	expected=$(due 10000)
	lost=$(field stopped lost)
	((lost > expected / 2))
	within $(($(field stopped samples) + lost)) "$expected" $((expected / 50))
	expect_stacks stopped after "$MAIN;spin;outer;hot"
}

# bats test_tags=core
@test "under the governor a 70/20/10 split and its total stay true, and the profile says so" {
	echo 1 >"$GOVERNOR"
	record governed -F 20000 -- bash -c './work split governed 600 12500; times >busy'
	local total
	total=$(samples governed '^=governed;')
	within "$(samples governed .)" "$(due 20000)" $((total / 50))
	within $((1000 * $(samples governed ';seventy') / total)) 700 30
	within $((1000 * $(samples governed ';twenty') / total)) 200 30
	within $((1000 * $(samples governed ';ten') / total)) 100 30
	(($(field governed throttled) > total / 3))
	ringprof info governed.rprof | grep -i 'governor'
}

@test "after SIGKILL all but the last second reads back, and sampling has stopped" {
	run -137 ringprof record --source module --symbols table -o killed.rprof \
		-- sh -c './work spin early 100; sleep 1; kill -KILL $PPID'
	[[ $(</sys/module/ringprof/refcnt) == 0 ]]
	await fails pgrep --runstates RSD ringprof
	run -0 read_back killed
	[[ $output == *"killed.rprof is cut"* ]]
	within "$(samples killed ";$MAIN;spin;outer;hot")" 100 5
}

@test "so it is after a full disk, and the command runs on" {
	mount -i -t tmpfs -o size=64K none disk
	run -1 ringprof record --source module --symbols table -F 10000 -o disk/full.rprof -- sh -c '
		./work forked early 20; sleep 1; cat /dev/zero >disk/rest
		./work spin late 150; sleep 1; cp /sys/module/ringprof/refcnt sessions'
	[[ $output == *"cannot write disk/full.rprof: No space left"* && $(<sessions) == 0 ]]
	cp disk/full.rprof .
	read_back full
	within "$(samples full ";$MAIN;forked;outer;hot")" 200 10
}

@test "a filesystem unmounts 2 s after its last program, while recording goes on" {
	mount -i -t tmpfs none disk
	cp work disk
	record unmount -a -- sh -ec 'disk/work spin before 50; sleep 2; umount -i disk
		./work spin after 50'
	expect_stacks unmount before "$MAIN;spin;outer;hot"
	expect_stacks unmount after "$MAIN;spin;outer;hot"
}

@test "so it does at a low rate, and when it is a second mount of a program on the root" {
	mount -i -t tmpfs none disk
	cp work disk
	record low -a -F 19 -- sh -ec 'disk/work spin before 300; sleep 2; umount -i disk'
	(($(samples low "^=before;$MAIN;spin;outer;hot") > 0))

	mkdir -p /on-root
	cp work /on-root
	record bound -a -- sh -ec '/on-root/work spin first 50; mount -i --bind /on-root disk
		disk/work spin second 50; sleep 2; umount -i disk'
	expect_stacks bound second "$MAIN;spin;outer;hot"
}

# bats test_tags=core
@test "the holds of a stopped reader expire, and a program that still runs has its names" {
	mount -i -t tmpfs none disk
	cp work disk
	record expired -- bash -ec 'sleep 0.2; trap "kill -CONT $PPID" EXIT; kill -STOP $PPID
		disk/work spin gone 5
		{ sleep 5; echo; } | ./work await running 50 >/dev/null &
		umount -i disk 2>/dev/null && exit 1
		sleep 4; umount -i disk; kill -CONT $PPID; wait'
	expect_stacks expired running "$MAIN;await;outer;hot"
	[[ $(samples expired '^=gone;.*hot') == 0 ]]
}

# bats test_tags=core
@test "the holds of a reader that is slow do not expire, until it falls idle" {
	"$PROGRAMS/misuse" dawdle
}
