#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A CPU without a tick takes a kernel parameter, and so a guest of its own.
# bats file_tags=core

@test "a nohz_full CPU is interrupted only while a target runs there" {
	"$ROOT/scripts/guest" --append nohz_full=1 taskset -c 0 bash -ec '
		source tests/bats/work.bash
		source tests/bats/interrupts.bash
		cd /tmp
		taskset -c 1 "$PROGRAMS/bursts" spin 1 0 600000000 &
		await pgrep -x =bursts
		record other -F 1000 -- bash -c "interrupt_rate 1 sleep 1 >rate"
		below "$(<rate)" 10
		record target -F 1000 -p $! -d 0.5
		(($(samples target "^=bursts;.*spin") > 250))'
}
