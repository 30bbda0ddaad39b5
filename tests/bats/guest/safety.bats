#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Who is kept out, and what a recording must survive and must not disturb.

bats_require_minimum_version 1.5.0
load ../work

setup_file() {
	cp "$PROGRAMS"/{work-a,work-b,work-static} "$BATS_FILE_TMPDIR"
	chmod 755 "$BATS_RUN_TMPDIR"{,/file} "$BATS_FILE_TMPDIR"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

teardown() {
	chmod 600 /dev/ringprof
	echo 1 >/sys/devices/system/cpu/cpu1/online
	[[ -z ${server:-} ]] || { kill "$server" && umount -l fuse; }
}

# serve OWNER [deaf]: fuse/program is work-b.
serve() {
	mkdir -p fuse
	start_waiting "$PROGRAMS/fuse-one-file" work-b fuse "$@"
	server=$waiter
}

# start_recording NAME [OPTION...]: sets $recorder once it samples.
start_recording() {
	ringprof record --source module --symbols table -o "$1.rprof" "${@:2}" 3>&- &
	recorder=$!
	await test -e "$1.rprof"
}

# bats test_tags=core
@test "mode 0666 lets in neither a user, nor root in a user namespace, nor one capability alone" {
	local user=(setpriv --reuid tester) open=(sh -c ': <>/dev/ringprof')
	[[ $(stat -c %a /dev/ringprof) == 600 ]]
	chmod 666 /dev/ringprof

	run -2 "${user[@]}" "${open[@]}"
	[[ $output == *"/dev/ringprof: Permission denied" ]]
	run -2 unshare -Ur "${open[@]}"
	[[ $output == *"/dev/ringprof: Permission denied" ]]
	run -2 "${user[@]}" --inh-caps +perfmon --ambient-caps +perfmon "${open[@]}"
	run -2 "${user[@]}" --inh-caps +sys_ptrace --ambient-caps +sys_ptrace "${open[@]}"
	"${user[@]}" --inh-caps +perfmon,+sys_ptrace --ambient-caps +perfmon,+sys_ptrace "${open[@]}"
}

@test "no thread of the parsing process has a capability, and its helper has no session" {
	start_recording caps -a -F 100
	await ringprof ctl -p "$recorder" status
	grep -Eh '^(Cap(Eff|Prm|Inh|Amb)|NoNewPrivs):' /proc/"$recorder"/task/*/status >caps
	ls -l "/proc/$(pgrep -P "$recorder" ringprof-helper)/fd" >descriptors
	kill "$recorder"
	wait "$recorder"
	[[ $(grep -c '^Cap.*\s0*$' caps) == 8 && $(grep -c '^NoNewPrivs:\s1$' caps) == 2 ]]
	[[ $(<descriptors) == *socket:* && $(<descriptors) != */dev/ringprof* ]]
}

# bats test_tags=core
@test "a build never finds its program busy or still locked" {
	record build -- "$PROGRAMS/rebuild" 25 work-static built spin built 3
	(($(samples build '^=built;') > 0))
}

@test "a program overwritten in place or cut short before it is read shows as offsets" {
	cp work-a overwritten
	cp work-a cut
	record changed -- bash -c 'await test -s changed.rprof; kill -STOP $PPID
		./overwritten spin overwritten 40; cat work-b >overwritten
		./cut spin cut 40; truncate -s 5000 cut
		kill -CONT $PPID; ./work-a spin intact 60'
	(($(samples changed '^=overwritten;.*overwritten\+0x') >= 20))
	(($(samples changed '^=cut;.*cut\+0x') >= 20))
	[[ $(samples changed '^=(overwritten|cut);.*(hot_|outer)') == 0 ]]
	grep 'overwritten: it changed.*cut: it changed' changed.json
	expect_stacks changed intact "$MAIN;spin;outer;hot_a"
}

@test "a program on a user's own FUSE mount has its names" {
	serve 1000
	run ! cat fuse/program
	record fuse -- setpriv --reuid 1000 --regid 1000 --clear-groups fuse/program spin fuse 1500
	expect_stacks fuse fuse "$MAIN;spin;outer;hot_b"
}

@test "a FUSE mount that never answers costs only its own names, and Ctrl-C works" {
	serve 0 deaf
	start_recording deaf -a -F 500
	fuse/program spin deaf 100
	./work-a spin local 100
	kill -INT "$recorder"
	wait "$recorder"
	read_back deaf
	(($(samples deaf '^=deaf;.*program\+0x') >= 20))
	grep 'fuse/program: its file server did not answer' deaf.json
	expect_stacks deaf local "$MAIN;spin;outer;hot_a"
	[[ $(</sys/module/ringprof/refcnt) == 0 ]]
}

@test "Ctrl-C twice leaves a whole profile, though names were still awaited" {
	serve 0 deaf
	start_recording twice -a -F 500
	fuse/program spin deaf 100
	kill -INT "$recorder"
	await has_taken_signals "$recorder"
	kill -INT "$recorder" || true
	wait "$recorder"
	run -0 read_back twice
	[[ $output != *damaged* ]]
	(($(samples twice '^=deaf;') >= 20))
}

@test "a closed pipe stops sampling, and what went through it reads back" {
	run -1 bash -o pipefail -c 'ringprof record --source module --symbols table -a -o - |
		{ dd bs=16 count=1; dd bs=1M count=1; } >pipe.rprof 2>/dev/null'
	[[ $output == *"Broken pipe"* && $(</sys/module/ringprof/refcnt) == 0 ]]
	ringprof info pipe.rprof
}

@test "a command that fails has its status and its profile" {
	run -3 ringprof record --source module --symbols table -o failed.rprof \
		-- sh -c './work-static spin failed 60; exit 3'
	read_back failed
	expect_stacks failed failed "$MAIN;spin;outer;hot"
}

# bats test_tags=core
@test "a CPU that is offline at the start, and then cycled, is sampled at the set rate" {
	echo 0 >/sys/devices/system/cpu/cpu1/online
	record hotplug -- bash -c 'online=/sys/devices/system/cpu/cpu1/online TIMEFORMAT=%3U+%3S
		for turn in 1 2; do echo 1 >$online
			time taskset 2 ./work-static spin cycled 200
			echo 0 >$online
		done 2>spent'
	local spent taken
	spent=$(awk -F+ '{ total += $1 + $2 } END { print int(total * 1000) }' spent)
	taken=$(samples hotplug '^(=cycled|between);')
	echo "$taken samples of 400 ms of spinning, in $spent ms"
	((taken >= 300 && taken <= spent * 4 / 3))
	expect_stacks hotplug cycled "$MAIN;spin;outer;hot"
}
