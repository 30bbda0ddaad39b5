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
	record_kind wall phases --off-cpu -- ./waiting phases 1000 >lengths
	read -r life compute nap mutex pipe <lengths
	((compute >= 100000 && nap >= 150000 && mutex > 150000 && pipe > 200000))
	within "$(samples phases '^phases;.*;go_through_phases;compute')" "$compute" 5000
	within "$(samples phases '^phases;.*;go_through_phases;take_a_nap')" "$nap" 7500
	within "$(samples phases '^phases;.*;go_through_phases;(send_byte|wait_on_mutex)')" "$mutex" 10000
	within "$(samples phases '^phases;.*;go_through_phases;wait_on_pipe')" "$pipe" 12500
	(($(samples phases '^phases;\[short waits\]') >= 47000))
	within "$(samples phases '^phases;')" "$life" $((life / 50))
	within "$(samples phases '^waiting;')" "$life" $((life / 50))
}

@test "--longest finds a wait of 200 ms for a mutex, and its waker, among twenty idle threads" {
	record stall --off-cpu-wakers -- ./waiting stall
	ringprof report --longest stall.rprof | tee longest
	awk -v RS= '/woken by/ { gsub(/\n/, " "); print; exit }' longest |
		grep -E '^ *(19[5-9]|20[0-9]) ms .* woken by holder .*wait_on_mutex.*release_mutex'
}
