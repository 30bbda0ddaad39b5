#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Debian's own Python, through the module. consumers/runtimes.bats has the other versions.

load ../host/views
load ../runtimes

PYTHON=/usr/bin/python3
LIBRARY=/usr/lib/$HOSTTYPE-linux-gnu/libpython3.11.so.1

BALANCING=/proc/sys/kernel/numa_balancing

# Every sample must be whole, and one cannot be while the kernel moves its page to another node.
setup_file() {
	[[ ! -e $BALANCING ]] || { cp $BALANCING "$BATS_FILE_TMPDIR/was" && echo 0 >$BALANCING; }
}

teardown_file() {
	[[ ! -e $BALANCING ]] || cat "$BATS_FILE_TMPDIR/was" >$BALANCING
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# bats test_tags=core
@test "python: every shape of stack has its frames, and a damaged one only true frames" {
	check_python $PYTHON
}

@test "python: scripts that live 30 ms have their frames, the first one too" {
	record short -- sh -ec "for i in 1 2 3; do $PYTHON -S $CASES/cases.py short; done"
	own_frames short
	expect_own short short '<module>;short;hot'
}

@test "python: as a library that another program loads, and under another name in a container" {
	cp "$(realpath $PYTHON)" /tmp/renamed
	record inside -- bash -ec "$PROGRAMS/runtimes-embed $LIBRARY -S $CASES/cases.py chain
		unshare --pid --fork --mount sh -c 'mount -t tmpfs none /run; cp /tmp/renamed /run/app
			PYTHONHOME=/usr /run/app -S $CASES/cases.py deep method'"
	own_frames inside
	expect_own inside chain '<module>;chain;middle;hot'
	expect_own inside method '<module>;method;Cart.total;Cart.total.<locals>.nested;hot'
}

@test "python: waits, system calls and events have the same frames" {
	record_kind off-cpu events --off-cpu --syscalls=getppid -e syscalls:sys_enter_getppid -- \
		$PYTHON -S "$CASES/cases.py" wait
	local kind
	for kind in off-cpu syscall syscalls:sys_enter_getppid; do
		read_kind $kind events
		grep -E '^=wait;_start;.*;<module>_\[j\];wait_\[j\];nap_\[j\];' events.folded
	done
}

@test "python: one that is already running has its frames in stacks, and from the first sample" {
	start_waiting $PYTHON -S "$CASES/cases.py" linger
	await is_asleep "$waiter"
	ringprof stacks "$waiter" | grep -E 'linger.*cases\.py:[0-9]+'
	record attached -p "$waiter" 3>&- &
	await test -e attached.rprof
	echo >go
	wait
	own_frames attached
	expect_own attached lingered '<module>;linger;hot'
}

@test "python: top shows its functions live" {
	needs_x86 tmux
	$PYTHON -S -c 'def spin():
    while True: pass
spin()' 3>&- &
	busy=$!
	in_terminal 80 24 "ringprof top -F 200 -p $busy"
	await shows '% +<string> +spin$'
	kill $busy
	await shows 'ended$'
	press q 'exit 0'
}

@test "python: --no-runtimes keeps the C frames, and perf events say once what is missing" {
	record plain --no-runtimes -- $PYTHON -S "$CASES/cases.py" chain
	expect_share plain chain 100 '_start;.*;_PyEval_EvalFrameDefault'
	[[ $(samples plain '_\[j\]') == 0 ]]
	ringprof record --source perf --symbols table -o perf.rprof -- \
		sh -c "$PYTHON -S $CASES/cases.py chain; $PYTHON -S $CASES/cases.py chain" 2>warnings
	[[ $(grep -c 'Python frames need the ringprof module' warnings) == 1 ]]
	ringprof info perf.rprof | grep 'Python frames need'
}

@test "python: the tutorial's example shows what the page says" {
	cp "$ROOT/userspace/doc/tutorial/visitors.py" .
	sed -n '/^## A Python/,$s/^\$ \(sudo \)\?//p' "$ROOT/userspace/doc/tutorial.md" | PATH=$PATH:/usr/bin bash -e | tee shown
	grep -m1 -A1 'Self  *Samples' shown | grep -E 'visitors.py:17 +count_visitors$'
}
