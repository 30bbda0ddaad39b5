#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Who holds a lock.

bats_require_minimum_version 1.5.0
load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# record_locks ARGUMENT...: leaves locks.json.
record_locks() {
	ringprof record --source module --symbols table --buffer 4M --off-cpu "$@" || (($? == 142))
	ringprof report --locks
	ringprof report --locks --json >locks.json
}

# expect LOCK WAITER STATE HOLDER: the two are functions.
expect() {
	jq -e --arg lock "$1" --arg waiter "$2" --arg state "$3" --arg holder "$4" '
		def has_frame($name): any(.stack[]; contains($name));
		any(.rows[]; (.lock | test($lock)) and any(.waiters[]; has_frame($waiter)) and
			(.holders[0] | .state == $state and has_frame($holder)))' locks.json
}

# bats test_tags=core
@test "a mutex has its name, its waiters and its holder's sleep; a condition is no lock" {
	record_locks -- "$PROGRAMS/locks" refresh
	expect '^cache$' lookup sleep slow_refresh
	jq -e '.rows[0] | .lock == "cache" and .threads == 3 and .longest >= 800000 and
		.holders[0].duration > .total * 0.8 and .holders[0].inferred' locks.json
	run ! grep has_work locks.json
	ringprof report --longest --json |
		jq -e '[.rows[] | select(.state == "sleep" and any(.stack[]; . == "slow_refresh")) | .idle] == [false]'
}

@test "a lock on the heap has its address, and a holder that runs has its samples" {
	record_locks -- "$PROGRAMS/locks" busy
	expect '^0x[0-9a-f]+$' look_into_heap running compute
}

@test "readers and writers wait for one lock" {
	record_locks -- "$PROGRAMS/locks" rwlock
	expect '^table\+0x40$' read_table sleep slow_refresh
	expect '^table\+0x40$' write_table sleep slow_refresh
}

@test "a chain of waiters leads to the thread that held them all up" {
	record_locks -- "$PROGRAMS/locks" chain
	expect '^cache$' lookup sleep slow_refresh
	jq -e '.rows[0].holders[0].through | map([.thread, .lock]) == [["flusher", "disk"]]' locks.json
}

# bats test_tags=core
@test "a deadlock's owners are read from its locks, whether it is killed or outlasts the recording" {
	local deadlock='.rows[0] | .lock == "cache" and (.holders[0] | .deadlock and (.inferred | not))'
	record_locks -- "$PROGRAMS/locks" deadlock
	jq -e "$deadlock" locks.json

	(trap '' ALRM && exec "$PROGRAMS/locks" deadlock) 3>&- &
	await is_asleep $! flusher worker
	record_locks -p $! -d 0.2
	cp locks.json read.json
	record_locks -p $! -d 0.2 --no-runtimes
	kill $!
	jq -e "$deadlock" read.json
	jq -e '.rows[0] | .holders == [] and .holder_unknown == .total' locks.json
}

@test "whoever resumes a stopped process is not taken for a holder" {
	# shellcheck disable=SC2016
	record_locks -- bash -c '"$PROGRAMS/locks" deadlock & until grep -qx worker /proc/$!/task/*/comm; do :; done
		sleep 0.2; kill -STOP $!; sleep 0.2; kill -CONT $!; wait; true'
	jq -e '[.rows[] | select(.kernel | not) | .holders[].thread] | length > 0 and all(. != "bash")' locks.json
}

@test "the locks of C++ and Rust" {
	record_locks -- "$PROGRAMS/locks-c++"
	expect '^store::guard$' insert sleep compact
	expect '^store::index$' search sleep compact
	needs_x86 "Rust programs"
	record_locks -- "$PROGRAMS/locks-rust"
	expect '^locks::COUNTER' lock_contended sleep reload
	expect '^locks::CONFIG' read_contended sleep reload
	jq -e '[.rows[] | select(.lock | test("CONFIG|CHANGED")) | .threads] == [2]' locks.json
}

# A move between cgroups holds that mutex while it waits for RCU.
# bats test_tags=core
@test "a mutex of the kernel has its name and its holder" {
	if [[ $KERNEL == 5.10 ]]; then
		ringprof record --off-cpu -- true 2>&1 | grep 'no tracepoint lock:contention_begin'
		skip "this kernel lacks the tracepoint, and record has said so"
	fi
	# shellcheck disable=SC2016
	record_locks -- bash -c 'while :; do echo max >/sys/fs/cgroup/cgroup.max.depth; done &
		for _ in 1 2 3; do sleep 0.2; echo 0 >/sys/fs/cgroup/cgroup.procs; done; kill $!'
	grep -qw cgroup_mutex /proc/kallsyms || skip "this kernel has no names for its variables"
	expect '^cgroup_mutex$' cgroup_max_depth_write sleep cgroup_procs_write
}
