#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What record takes through the module: its targets, its ways to unwind, and its refusals.

bats_require_minimum_version 1.5.0
load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	work=$PROGRAMS/work-a
	# On the debug kernel the governor lowers the rate, and system calls take most of the time.
	ms=60
	[[ $KERNEL != debug ]] || ms=200
}

teardown() {
	[[ -z ${bystander:-} ]] || kill "$bystander"
}

start_bystander() {
	nice -n 5 "$work" spin bystander 600000 3>&- &
	bystander=$!
}

# bats test_tags=core
@test "a command is recorded with its descendants, orphans too, and nothing else" {
	start_bystander
	record own -- sh -c "$work orphan orphan $ms | cat"
	expect_stacks own orphan "$MAIN;orphan;outer;hot_a"
	[[ $(samples own '^(=bystander|k|ringprof-)') == 0 ]]
}

# bats test_tags=core
@test "-p records a running process and its child, nothing else, and ends with them" {
	start_bystander
	start_waiting sh -c "$work await target $ms; true"
	ringprof record --source module --symbols table -o pid.rprof -p "$waiter" 3>&- &
	await test -e pid.rprof
	echo >go
	wait $!
	read_back pid
	expect_stacks pid target "$MAIN;await;outer;hot_a"
	[[ $(samples pid '^(=bystander|k|ringprof)') == 0 ]]
}

@test "-C records its CPU and no other" {
	# On CPU 1 a slow reader would sample itself, fall behind and starve the work.
	taskset -pc 0 $BASHPID
	record cpu -a -C 1 -- sh -c "$work on_cpu0 zero 60; $work on_cpu1 one $ms"
	expect_stacks cpu one "$MAIN;on_cpu1;outer;hot_a"
	[[ $(samples cpu '^=zero') == 0 ]]
	[[ $(ringprof script -F cpu cpu.rprof | sort -u | tr -d ' \n') == '[001]' ]]
}

# bats test_tags=core
@test "--cgroup records its subtree, also what moves in after exec, and nothing else" {
	mkdir -p /sys/fs/cgroup/shop/cart
	start_waiting "$work" await inside "$ms"
	record cgroup --cgroup /shop -- bash -c "echo $waiter >/sys/fs/cgroup/shop/cart/cgroup.procs
		echo >go; $work spin outside $ms
		await grep 'populated 0' /sys/fs/cgroup/shop/cart/cgroup.events"
	rmdir /sys/fs/cgroup/shop{/cart,}
	expect_stacks cgroup inside "$MAIN;await;outer;hot_a"
	[[ $(samples cgroup '^(=inside|between|work-a);') == $(samples cgroup .) ]]
	ringprof report --by cgroup cgroup.rprof | grep '100.0.* /shop/cart$'
}

# bats test_tags=core
@test "--unwind fp gives the whole stack of a program with frame pointers" {
	record fp --unwind fp -- "$PROGRAMS/work-fp" spin fp "$ms"
	expect_stacks fp fp "$MAIN;spin;outer;hot"
}

@test "--call-graph fp ends a stack without frame pointers where the short copy does" {
	needs_x86 "programs without frame pointers by default"
	record fp --call-graph fp -- "$work" spin fp "$ms"
	expect_stacks fp fp '[[]truncated];.*hot_a'
}

@test "--unwind none gives kernel stacks only" {
	record none --unwind none -- "$work" spin none "$ms"
	(($(samples none '^=none') >= 20 && $(samples none '_\[k\]') > 0))
	[[ $(field none user_stacks) == 0 && $(samples none hot_a) == 0 ]]
}

# bats test_tags=core
@test "in a pid namespace, pids are those that the recorder sees" {
	unshare -pf --mount-proc ringprof record --source module --symbols table -o inner.rprof \
		-- sh -c "echo \$\$ >pid; exec $work spin inner $ms"
	[[ $(ringprof script -F pid --comm =inner inner.rprof | sort -u | tr -d ' \n') == "$(<pid)" ]]
}

@test "a refusal names its cause and remedy, and leaves the last profile alone" {
	echo last >profile.rprof
	chmod 777 . "$BATS_RUN_TMPDIR" "$BATS_RUN_TMPDIR"/test
	cp "$(command -v ringprof)" .
	run -1 setpriv --reuid nobody ./ringprof record --source module -- true
	[[ $output == *"/dev/ringprof: permission denied"*sudo* ]]
	run -1 ringprof record --source module --cgroup /missing -- true
	[[ $output == *"no such version 2 cgroup"*/sys/fs/cgroup* ]]
	run -1 ringprof record --source module -- ./missing
	[[ $output == *"cannot run ./missing: No such file"*spelling* ]]
	[[ $(<profile.rprof) == last && $(echo profile* .ringprof*) == 'profile.rprof .ringprof*' ]]
}

# bats test_tags=core
@test "a recorder in a memory cgroup, as under systemd, can map its rings" {
	echo +memory >/sys/fs/cgroup/cgroup.subtree_control
	mkdir /sys/fs/cgroup/charged
	(echo $BASHPID >/sys/fs/cgroup/charged/cgroup.procs && record charged -- "$PROGRAMS/work-a" spin charged 200)
	expect_stacks charged charged "$MAIN;spin;outer;hot_a"
}

# bats test_tags=core
@test "-t records one thread, with either source" {
	mkfifo started
	/usr/bin/python3 -c 'import threading
def spin():
    while True: pass
thread = threading.Thread(target=spin)
thread.start()
print(thread.native_id, flush=True)
spin()' >started 3>&- &
	bystander=$!
	read -r tid <started
	for source in module perf; do
		record one --source $source -t "$tid" -- "$work" spin command 400
		ringprof report --by thread --json one.rprof |
			jq -e --argjson tid "$tid" '(.rows | map(.tid)) == [$tid] and .total >= 10'
	done
}

# bats test_tags=core
@test "-u records a user's processes, old and new, and nothing of others" {
	local as_user=(setpriv --reuid 4321 --regid 4321 --clear-groups)
	install -m 755 "$work" /tmp/work
	"${as_user[@]}" /tmp/work spin before 600000 3>&- &
	bystander=$!
	await grep -qx =before /proc/$bystander/comm
	for source in module perf; do
		record own --source $source -u 4321 -- \
			sh -c "/tmp/work spin root $ms & echo \$! >root; wait
				${as_user[*]} /tmp/work spin later 200 & echo \$! >later; wait"
		(($(samples own '^=before;') >= 20 && $(samples own '^=later;') >= 20))
		[[ $(samples own '^(=root|ringprof|sh);') == 0 ]]
		ringprof report --processes own.rprof | tee listed
		[[ $(grep -cE "^ *$(<root) " listed) == 0 ]]
		grep -qE "^ *$(<later) " listed
		grep -qE "^ *$bystander " listed
	done
}
