#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A library that was unloaded is let go of within five seconds, and one that is loaded is not.

load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	mkdir disk other
	mount -i -t tmpfs -o size=1M none disk
	cp "$PROGRAMS"/work-[ab].so disk
}

teardown() {
	kill "${waiter:-}" 2>/dev/null || true
	umount -i other disk 2>/dev/null || true
}

# record_steps SOURCE STEP...
record_steps() {
	ringprof record --source "$1" --symbols table -o steps.rprof -- "$PROGRAMS/unloading" "${@:2}"
	read_back steps
}

# The disk is filled up, so a write needs the room of the deleted library. Children come and go.
unload() {
	record_steps "$1" open disk/work-a.so run first sh 'sleep 1' run last close child \
		sh 'head -c 1M /dev/zero >disk/rest 2>/dev/null; rm disk/work-a.so
			for second in 1 2 3 4 5; do sleep 0.99; done; echo >>disk/rest && umount -i disk'
	expect_stacks steps first "$MAIN;run;outer;hot_a"
	expect_stacks steps last "$MAIN;run;outer;hot_a"
}

# The library first runs only after a long rest, and is gone before the recorder sees that.
keep() {
	record_steps "$1" open disk/work-a.so close sh 'sleep 5' open disk/work-a.so \
		sh 'rm disk/work-a.so; sleep 5; kill -STOP $(pgrep -ox ringprof)' run again close \
		sh 'kill -CONT $(pgrep -ox ringprof)'
	expect_stacks steps again "$MAIN;run;outer;hot_a"
}

# bats test_tags=core
@test "an unloaded library gives up its space and its mount while its process lives" {
	unload module
}

@test "so it does with perf events" {
	unload perf
}

@test "a library that is loaded again, and then deleted, keeps its names" {
	keep module
}

@test "so it does with perf events, loaded again" {
	keep perf
}

@test "a mount is let go of though the library stays loaded through another" {
	mount -i --bind disk other
	start_waiting "$PROGRAMS/unloading" sh 'echo; read -r line' open disk/work-a.so \
		sh 'echo >ready; read -r line' run kept
	record mounts -a -- "$PROGRAMS/unloading" open other/work-a.so run first \
		sh 'echo >go; read -r line <ready' close sh 'sleep 5; umount -i other' sh 'echo >go; sleep 1'
	wait "$waiter"
	expect_stacks mounts first "$MAIN;run;outer;hot_a"
	expect_stacks mounts kept "$MAIN;run;outer;hot_a"
}
