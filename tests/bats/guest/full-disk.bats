#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A recorder that is left running meets a disk that is full for a while.
# shellcheck disable=SC2034,SC2154 # always.bash sets and uses variables

bats_require_minimum_version 1.5.0
load ../always

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	source_name=module
	mkdir disk
	mount -t tmpfs -o size=1M,nr_inodes=32 none disk
	start_spinner
}

teardown() {
	stop_all
	umount --lazy disk
}

# Only a dump that begins and ends with the disk full is sure to fail.
dump_fails() {
	ctl dump || true
	run -1 ctl dump
	[[ $output == *'No space left on device'* ]]
}

@test "--rotate drops the periods for which there is no inode or no room, and goes on" {
	start_recorder -p "$spinner" -F 100 --rotate 1h -o disk
	run -1 touch disk/filler-{1..32}
	dump_fails
	rm disk/filler*
	run -1 dd if=/dev/zero of=disk/filler bs=4k
	dump_fails
	rm disk/filler
	# The period that is open now is lost if it has already met the full disk.
	first=$(ctl dump) || first=''
	await_more samples 10
	file=$(ctl dump)
	expect_names "$file"
	ringprof info "${first:-$file}" | grep 'dropped the last .*, which could not be written'
	has_reached dropped 2
	stop_recorder
	grep 'cannot write .*No space left on device' messages
	run -0 ringprof info disk/*
	[[ $output != *damaged* && $(echo disk/*.part) == 'disk/*.part' ]]
}
