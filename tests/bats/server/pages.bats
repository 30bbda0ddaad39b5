#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# These need the guest that consumers/processors.bats starts.

load ../pages

setup_file() {
	grep -qw la57 /proc/cpuinfo
}

@test "frames under a protection key that the thread lacks are read" {
	start_waiting "$PROGRAMS/pages" small keyed
	expect_whole
	expect_whole_now
}

@test "stacks in a 1 GiB page are read" {
	start_waiting "$PROGRAMS/pages" 1G open
	expect_whole_now
}
