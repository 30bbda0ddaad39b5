#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The module gives a recorder no file that /proc would keep from it.

bats_require_minimum_version 1.5.0
load ../work

TWO=+perfmon,+sys_ptrace
SDK=memfd:ringprof-sdk
HIDDEN=(unshare --pid --mount --fork --mount-proc)

setup_file() {
	chmod 666 /dev/ringprof
}

teardown_file() {
	chmod 600 /dev/ringprof
}

setup() {
	chmod 755 "$BATS_RUN_TMPDIR"{,/test}
	chmod 777 "$BATS_TEST_TMPDIR"
	cd "$BATS_TEST_TMPDIR" || return
	cp "$PROGRAMS"/{hand-over,unloading} .
	cp "$PROGRAMS/work-a.so" library.so
}

teardown() {
	kill "${waiter:-}" "${recorder:-}" 2>/dev/null || true
}

# root_with CAPABILITIES COMMAND..., and the same for the user "tester".
root_with() {
	setpriv --bounding-set "-all,$1" "${@:2}"
}

user_with() {
	setpriv --reuid 1000 --regid 1000 --clear-groups --inh-caps "$1" --ambient-caps "$1" "${@:2}"
}

has_spun() {
	ringprof export -f folded user.rprof >user.folded
	(($(samples user '^=program;') >= 20))
}

# gives WHAT COMMAND...
gives() {
	run -0 "${@:2}"
	echo "$output, expected $1"
	[[ $output == "given:${1:+ }$1" ]]
}

# bats test_tags=core
@test "a process outside the pid namespace gives no file and no command line" {
	start_waiting ./unloading open ./library.so offer sh 'echo; read -r line'
	gives 'command open locate write' ./hand-over library.so
	gives '' "${HIDDEN[@]}" setpriv --bounding-set -all,$TWO ./hand-over library.so
	gives '' "${HIDDEN[@]}" ./hand-over library.so
	gives '' "${HIDDEN[@]}" ./hand-over $SDK
	echo >go
}

# bats test_tags=core
@test "a file that the recorder cannot open takes what map_files takes, and the file's mode" {
	start_waiting ./unloading open "$PWD/library.so" offer sh 'echo; read -r line'
	gives 'command open locate' user_with $TWO ./hand-over library.so
	gives 'command open locate' unshare -m sh -c "mount --bind -r library.so library.so &&
		exec setpriv --bounding-set -all,$TWO ./hand-over library.so"
	gives command unshare -m sh -c "mount --bind unloading library.so &&
		exec setpriv --bounding-set -all,$TWO ./hand-over library.so"
	chmod 711 library.so
	gives 'command locate' user_with $TWO ./hand-over library.so

	rm library.so
	gives command root_with $TWO ./hand-over library.so
	gives 'command open locate write' root_with $TWO,+checkpoint_restore ./hand-over library.so
	gives command root_with +sys_admin ./hand-over library.so
	gives command user_with $TWO,+checkpoint_restore ./hand-over library.so
	gives 'command open locate' user_with $TWO,+checkpoint_restore,+dac_read_search ./hand-over library.so
	gives command user_with $TWO ./hand-over $SDK
	gives 'command share write' root_with $TWO ./hand-over $SDK
	echo >go
}

@test "a recorder in a pid namespace names its own processes, and says why not the others" {
	cp "$PROGRAMS/work-b" outsider
	start_waiting bash -c 'echo; read -r line; ./outsider spin outside 100 secret; echo >done'
	mkfifo 'done'
	"${HIDDEN[@]}" ringprof record --source module --symbols table -a -o inner.rprof \
		-- sh -c 'echo >go; read -r line <done; ./unloading open ./library.so run inside'
	read_back inner
	expect_stacks inner inside "$MAIN;run;outer;hot_a"
	(($(samples inner '^=outside;') >= 20 && $(samples inner hot_b) == 0))
	grep 'outsider: its process is hidden.*pid namespace' inner.json
	run -0 ringprof report --processes --limit 0 --json inner.rprof
	[[ $output == *outsider* && $output != *secret* ]]
}

# bats test_tags=core
@test "a user with two capabilities names what it can open, and is told of the rest" {
	mkdir root
	cp library.so gone.so
	cp "$PROGRAMS/work-b" .
	setpriv --reuid 1000 --regid 1000 --clear-groups --inh-caps $TWO --ambient-caps $TWO \
		ringprof record --source module --symbols table -a -F 700 -o user.rprof 3>&- &
	recorder=$!
	await test -s user.rprof

	# A file in another root, and a deleted program, are in reach only while their process lives.
	mkfifo ran finished
	./unloading open ./library.so run plain
	# shellcheck disable=SC2094
	{ rm gone.so && ./unloading open /proc/self/fd/5 run deleted; } 5<gone.so
	unshare -m sh -c "mount -t tmpfs none root && cp $PROGRAMS/work-b.so root/in.so &&
		exec ./unloading open root/in.so run container sh 'echo >ran; read -r line <finished'" 3>&- &
	read -r <ran
	start_waiting ./work-b await program 3600000
	rm work-b
	echo >go
	await has_spun
	kill "$recorder"
	wait "$recorder"
	echo >finished

	read_back user
	expect_stacks user plain "$MAIN;run;outer;hot_a"
	expect_stacks user container "$MAIN;run;outer;hot_b"
	expect_stacks user program "$MAIN;await;outer;hot_b"
	[[ $(samples user '^=deleted;.*hot_a') == 0 ]]
	grep 'gone.so: it is deleted or closed.*CAP_CHECKPOINT_RESTORE' user.json
}

# The kernel stays frozen for 5 s on one CPU, while the other is free to run workers.
# bats test_tags=core
@test "holds do not expire while the machine is frozen for a suspend" {
	[[ -e /sys/power/pm_test ]] || skip "this kernel cannot rehearse a suspend"
	echo freezer >/sys/power/pm_test
	run -0 taskset 1 ./hand-over hand-over 'taskset 2 sh -c "echo freeze >/sys/power/state"'
	echo none >/sys/power/pm_test
	[[ $output == 'given: command open locate' ]]
}
