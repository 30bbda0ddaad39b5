#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Perf events do not carry command lines, so the recorder has to ask /proc in time.

load ../await
load perf

setup_file() {
	probe_perf
}

teardown() {
	touch "$BATS_TEST_TMPDIR/seen"
	wait "${recorder:-}" 2>/dev/null || true
}

@test "at 19 Hz, a program that runs for under a second has its command line" {
	needs_perf
	cd "$BATS_TEST_TMPDIR"
	ringprof record --source perf -F 19 -- sh -c '"$0" compute compute compute compute; true' \
		"$PROGRAMS/stall"
	ringprof report --by command | grep 'stall compute compute compute compute'
}

# The recorder takes a command line only from a process that still has the name that it expects.
@test "a program that renames itself before the recorder has looked still gets its command line" {
	needs_perf
	cd "$BATS_TEST_TMPDIR"
	cat >renames <<-'EOF'
		for ((i = 0; i < 50000; i++)); do :; done
		printf renamed >/proc/self/comm
		kill -CONT "$PPID"
		until [[ -e seen ]]; do :; done
	EOF
	ringprof record --source perf -F 99 -- sh -c 'kill -STOP $PPID; exec bash renames' 3>&- &
	recorder=$!
	await eval "ringprof report --comm renamed --by command | grep 'bash renames'"
}

@test "under hidepid, another user's program still has its command line" {
	needs_perf
	cd "$BATS_TEST_TMPDIR"
	# Without a gid, root's group sees everything.
	local hidden=(unshare --mount --pid --fork sh -c 'mount -t proc -o hidepid=2,gid=1 proc /proc && exec "$@"' -)
	"${hidden[@]}" true || skip "cannot mount a /proc of its own"
	"${hidden[@]}" ringprof record --source perf -- setpriv --reuid=65534 --regid=65534 --clear-groups \
		bash -c 'while ((SECONDS < 2)); do :; done' hidden-argument
	ringprof report --comm bash --by command | grep hidden-argument
}
