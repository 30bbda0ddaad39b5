#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A recorder that is left running, through the module. tests/bats/host/always.bats has the rest.
# shellcheck disable=SC2034,SC2154 # always.bash sets and uses variables

bats_require_minimum_version 1.5.0
load ../always

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	source_name=module
}

teardown() {
	stop_all
}

@test "ctl: no sample falls before the first resume, or between pause and resume" {
	check_pause
}
