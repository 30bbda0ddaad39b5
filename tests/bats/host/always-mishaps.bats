#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A recorder that is left running loses its directory, or gets no names.
# shellcheck disable=SC2034,SC2154 # always.bash sets and uses variables

bats_require_minimum_version 1.5.0
load ../always
load perf

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	cd "$BATS_TEST_TMPDIR" || return
	source_name=perf
	start_spinner
}

teardown() {
	rm -f gate
	kill -CONT "$spinner"
	stop_all
}

@test "--rotate outlives a directory that is made anew, or is gone for a while" {
	mkdir out
	start_recorder -p "$spinner" --rotate 1h -o out
	rm -r out
	mkdir out
	run -1 ctl dump
	[[ $output == *"cannot write $(pwd -P)/out/profile-"*'No such file'* ]]
	await_more samples 10
	ringprof info "$(ctl dump)" | grep 'dropped the last .*, which could not be written'

	rm -r out
	run -1 ctl dump
	mkdir out
	run -1 ctl dump
	await_more samples 10
	expect_names "$(ctl dump)"
	[ "$(status_of dropped) $(status_of files)" = '3 2' ]
	stop_recorder
	[ "$(grep -c 'cannot write' messages)" = 3 ]
}

@test "--keep takes a file that is named for the future as older than its own, in later runs too" {
	touch profile-20991231T000000.000Z.rprof
	for _ in 1 2 3; do
		ringprof record --source perf -F 0 --rotate 1h --keep 2 -- true
	done
	files=(profile-*.rprof)
	[[ ${#files[@]} == 2 && ${files[*]} != *-2099* ]]
	ringprof record --source perf -F 0 --rotate 1h --keep 2 -- true
	[ "$(find . -name '.?*')" = '' ]
}

# start_stuck OPTION...: the naming thread hangs in its first job, until the file "gate" goes.
start_stuck() {
	touch gate
	NAMING_GATE=$PWD/gate LD_PRELOAD=$PROGRAMS/naming-gate.so start_recorder -p "$spinner" "$@"
	await_more samples 10
	kill -STOP "$spinner"
}

@test "a rotation does not wait for ever for names, and late ones go into no other file" {
	start_stuck --rotate 1h
	file=$(timeout 100 ringprof ctl -p "$recorder" dump)
	ringprof info "$file" | grep 'naming took too long.* addresses in .*/work-a'
	ringprof export -f folded "$file" | grep 'work-a+0x'
	kill -CONT "$spinner"
	await_more samples 10
	rm gate
	expect_names "$(ctl dump)"
	run -1 grep -v ';main;' <(grep hot_a stacks)
}

@test "a flight recorder that is told to end does not wait for ever for names" {
	start_stuck --last 1h
	kill "$recorder"
	await test -e profile.rprof
	ringprof info | grep "'ringprof symbolize' can add the missing names, .* in .*/work-a"
	ringprof symbolize -o named.rprof
	expect_names named.rprof
}
