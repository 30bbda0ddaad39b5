#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The module hands over what programs share. tests/bats/host/sdk.bats tests what they then say.

bats_require_minimum_version 1.5.0
load ../work
load ../sdk

setup() {
	source=module
	cd "$BATS_TEST_TMPDIR" || return
}

@test "sdk: a command's markers and calls arrive, even if it dies at once" {
	run -137 ringprof record --source module --symbols table -F 0 --markers --calls -- \
		sh -c "'$PROGRAMS/sdk-counted'; exec '$speak' each die-writing"
	diff <(each_note && echo $'span: name=fatal state=unfinished\nmarker: name=last words') <(notes)
	[[ $(calls fibonacci) == 1973 ]]
}

# bats test_tags=core
@test "sdk: a running, unprivileged process in a container is heard, under the ids that we see" {
	start_waiting unshare --pid --mount --fork --mount-proc \
		setpriv --reuid 65534 --regid 65534 --clear-groups "$speak" await family
	pid=$(pgrep -P "$waiter")
	ringprof list -p "$pid" | grep -q '^count %d  *marker$'
	ringprof record --source module -F 0 --markers='count*' -p "$pid" 3>&- &
	await test -e profile.rprof
	echo >go
	wait $!
	ringprof script -F pid,tid,event | awk '/marker/ { print $1 }' | sort | uniq -c >threads
	[[ $(grep -c '^ *100 ' threads) == 5 && $(grep -c " $pid/" threads) == 4 ]]
	grep -q " $pid/$pid\$" threads
}
