#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A CPU without a tick takes a kernel parameter, and so a guest of its own. While that CPU spins the
# other one hardly gets a turn, so it spins only for the measurement.
# bats file_tags=core

@test "a nohz_full CPU is interrupted only while a target runs there" {
	"$ROOT/scripts/guest" --append nohz_full=1 taskset -c 0 bash -ec '
		source tests/bats/work.bash
		source tests/bats/interrupts.bash
		cd /tmp
		cp "$PROGRAMS/bursts" .
		record target -F 1000 -- taskset -c 1 ./bursts spin 1 0 400000
		(($(samples target "^=bursts;.*spin") > 200))

		mkfifo go over
		{ read -r <go; interrupt_rate 1 taskset -c 1 ./bursts spin 1 0 2000000 >rate; echo >over; } &
		record other -F 1000 -- bash -c "echo >go; read -r <over"
		below "$(<rate)" 100'
}
