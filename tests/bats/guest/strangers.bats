#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What other users' programs and files cannot make root's recorder do.

bats_require_minimum_version 1.5.0
load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	stranger=$PROGRAMS/sdk-stranger
	as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
}

teardown() {
	local job
	for job in $(jobs -p); do
		kill -KILL "$job" 2>/dev/null || true
	done
	umount -l fuse-{a,b} 2>/dev/null || true
}

# start_recording OPTION...: sets $recorder once it is in its loop. What it says goes to "said".
start_recording() {
	ringprof record --source module --symbols table -F 300 --buffer 4M -o all.rprof "$@" 2>said 3>&- &
	recorder=$!
	await ringprof ctl -p "$recorder" status
}

stop_recording() {
	kill -INT "$recorder"
	wait "$recorder"
	cat said
	read_back all
}

# named NAME: a copy of the program whose stacks begin with that name.
named() {
	cp "$stranger" "/tmp/$1"
	echo "/tmp/$1"
}

@test "only the named targets and the recorder's own user may pause" {
	local steps=(await-recorder pause hidden resume shown)
	# The shell is the target. Its child is older than the recording.
	start_waiting "${as_nobody[@]}" sh -c "$(named child) await ${steps[*]}; exec sleep 1000"
	start_recording -a -p "$waiter"
	"$(named own)" "${steps[@]}"
	"${as_nobody[@]}" "$(named other)" "${steps[@]}"
	"$(named dropped)" await-recorder become-nobody pause hidden sleep resume shown
	echo >go
	await grep -qx sleep "/proc/$waiter/comm"
	stop_recording
	for name in own child; do
		(($(samples all "^$name;.*;hidden") == 0 && $(samples all "^$name;.*;shown") > 0))
	done
	(($(samples all '^other;.*;hidden') > 0 && $(samples all '^dropped;.*;hidden') > 0))
	grep 'other ([0-9]*) of user 65534 may not pause' said
	jq -e '.paused_s >= 0.19' all.json
}

@test "the command of another user may pause, and a stranger does not start a paused recording" {
	record command -a -F 300 --user nobody -- sh -c "$stranger pause hidden resume shown; true"
	(($(samples command ';hidden') == 0 && $(samples command ';shown') > 0))

	start_recording -a --paused
	"${as_nobody[@]}" "$stranger" await-recorder resume shown
	stop_recording
	[[ $(field all samples) == 0 ]]
}

dumps() {
	compgen -G "$PWD/all-*.rprof"
}

@test "another user's requests and stalls push out no dump" {
	start_recording -a -F 0 --last 1 --stall 20 --keep 2
	first=$(ringprof ctl -p "$recorder" dump)
	start_waiting "${as_nobody[@]}" "$stranger" await pester
	echo >go
	await grep 'refused a dump.*one a minute' said
	[[ -e $first && $(dumps | wc -l) == 2 ]]
	second=$(ringprof ctl -p "$recorder" dump)
	stop_recording
	[[ $(dumps) == "$first"$'\n'"$second" ]]

	start_recording -a -F 0 --last 1 --keep 2
	await grep 'it would push out an older one' said
	stop_recording
	[[ $(dumps) == "$first"$'\n'"$second" ]]
}

# bats test_tags=core
@test "a perf map's owner is checked after its process has exited" {
	start_recording -a
	kill -STOP "$recorder"
	"$stranger" planted-map
	"${as_nobody[@]}" "$stranger" own-map
	"$(named dropped)" become-nobody own-map
	kill -CONT "$recorder"
	stop_recording
	(($(samples all '^sdk-stranger;.*honest_name') > 0 && $(samples all '^dropped;.*honest_name') > 0))
	[[ $(samples all planted_name) == 0 ]]
}

@test "no process with capabilities parses a uprobe's file, its debug file or the SDK's memory" {
	objcopy --only-keep-debug "$stranger" stripped.debug
	objcopy --strip-all --add-gnu-debuglink=stripped.debug "$stranger" stripped
	start_waiting ./stripped await
	for command in "record -e uprobe:stripped:shown -d 0.1 --buffer 1M -p" stacks; do
		# shellcheck disable=SC2086 # it holds several words
		run -0 env LD_PRELOAD="$PROGRAMS/watch-parsing.so" ringprof $command "$waiter" --symbols table
		[[ $output == *'ELF without capabilities'* && $output == *'SDK without capabilities'* ]]
		[[ $output != *'with capabilities'* ]]
	done
}

@test "a list of events is split after a uprobe, but not within its path or its options" {
	cp "$PROGRAMS/waiting" wait,ing
	record_kind 'uprobe:*probed' list -F 0 \
		-e 'uprobe:./wait,ing:probed/unwind=fp,period=1/,uprobe:./wait,ing:calls,page-faults' \
		-- ./wait,ing calls 12
	jq -e '.events | .["uprobe:./wait,ing:probed"] == 12 and .["uprobe:./wait,ing:calls"] == 1 and
		.["page-faults"] > 0' list.json
	run -1 ringprof record --buffer 1M -e 'uprobe:./wait,ing:max<int, long>,page-faults' -- true
	[[ $output == *'cannot probe max<int, long>: '* ]]
}

helpers_have_copies() {
	local pid
	for pid in $(pgrep -x ringprof-helper); do
		[[ $(ls -l "/proc/$pid/fd") != *memfd:* ]] || return 0
	done
	return 1
}

@test "copies of remote files share a quarter of memory, and one that is given up is freed" {
	cp "$stranger" large
	truncate -s "$(awk '/MemTotal/ { print int($2 / 7) "K" }' /proc/meminfo)" large
	for mount in fuse-a fuse-b; do
		mkdir $mount
		start_waiting "$PROGRAMS/fuse-one-file" large $mount 0 tiring
	done
	start_recording -a
	# The recorder meets both at once, however slowly they start.
	kill -STOP "$recorder"
	start_waiting fuse-a/program shown await
	start_waiting fuse-b/program shown await
	kill -CONT "$recorder"
	await grep 'fuse-a/program: its file server did not answer' said
	await grep fuse-b/program said
	grep 'fuse-b/program: there is no room for it' said
	await fails helpers_have_copies
	stop_recording
}
