#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Each fault is real, and undone afterwards. Those that cannot be are in consumers/doctor.bats.

teardown() {
	[ -d /sys/module/ringprof ] || insmod "$MODULE"
}

# bats test_tags=core
@test "doctor: a working machine passes; without permission it says to use sudo" {
	run ringprof doctor
	[ "$status" -eq 0 ]
	[[ ${lines[-1]} == "Ready to record." ]]

	run setpriv --reuid=tester --regid=tester --clear-groups ringprof doctor
	[ "$status" -eq 1 ]
	[[ $output == *"FAIL  permissions"*"sudo ringprof record"* ]]
}

@test "doctor: a missing module and missing headers" {
	rmmod ringprof
	run ringprof doctor
	[ "$status" -eq 1 ]
	[[ $output == *"FAIL  module"*"not installed"*"sudo make install"* ]]
	[[ $output == *"FAIL  headers"*"sudo apt install linux-headers-$(uname -r)"* ]]
}

@test "doctor: hidden kernel addresses" {
	before=$(</proc/sys/kernel/kptr_restrict)
	echo 2 >/proc/sys/kernel/kptr_restrict
	run ringprof doctor
	echo "$before" >/proc/sys/kernel/kptr_restrict
	[[ $output == *"warn  kptr_restrict"*"sudo sysctl kernel.kptr_restrict=1"* ]]
}
