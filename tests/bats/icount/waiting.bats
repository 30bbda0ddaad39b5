#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The lengths of waits, on a clock that the host's load cannot disturb.

load ../work

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	# The clock leaps ahead while a program waits for its pages to come from the host.
	cp "$PROGRAMS/waiting" .
}

@test "computing and three sorts of wait have their times, and add up to each thread's life" {
	record_kind wall phases --off-cpu -- ./waiting phases 1000 >lifetime
	within "$(samples phases '^phases;.*;go_through_phases;compute')" 100000 5000
	within "$(samples phases '^phases;.*;go_through_phases;take_a_nap')" 150000 7500
	within "$(samples phases '^phases;.*;go_through_phases;wait_on_mutex')" 200000 10000
	within "$(samples phases '^phases;.*;go_through_phases;wait_on_pipe')" 250000 12500
	within "$(samples phases '^phases;\[short waits\]')" 52000 5000
	within "$(samples phases '^phases;')" "$(<lifetime)" $(($(<lifetime) / 50))
	within "$(samples phases '^waiting;')" "$(<lifetime)" $(($(<lifetime) / 50))
}

@test "--longest finds a wait of 200 ms for a mutex, and its waker, among twenty idle threads" {
	record stall --off-cpu-wakers -- ./waiting stall
	ringprof report --longest stall.rprof | tee longest
	awk -v RS= '/woken by/ { gsub(/\n/, " "); print; exit }' longest |
		grep -E '^ *(19[5-9]|20[0-9]) ms .* woken by holder .*wait_on_mutex.*release_mutex'
}
