#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Lockdown cannot be undone, so each kernel gets a guest of its own. On the debug kernel it would
# also close the door to kmemleak.
# bats file_tags=core

check_lockdown() {
	run "$ROOT/scripts/guest" -k "$1" --cpus 1 sh -ec '
		chmod 666 /dev/ringprof
		echo integrity >/sys/kernel/security/lockdown
		ringprof record --source module --symbols table -o /tmp/allowed -- true
		echo "recorded under integrity"
		echo confidentiality >/sys/kernel/security/lockdown
		ringprof record -o /tmp/refused -- true || echo "record: $?"
		: <>/dev/ringprof'
	[[ $output == *"recorded under integrity"*lockdown*"record: 1"* ]]
	[[ $status == 2 && $output == *"/dev/ringprof: Operation not permitted" ]]
}

@test "confidentiality lockdown refuses root on Linux 6.1" {
	check_lockdown 6.1
}

@test "confidentiality lockdown refuses root on the newest kernel" {
	check_lockdown newest
}
