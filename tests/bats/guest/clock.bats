#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The wall clock is stepped during a recording, which only a guest may do.
# shellcheck disable=SC2034,SC2154 # always.bash sets and uses variables

bats_require_minimum_version 1.5.0
load ../always

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	source_name=module stepped=0
	start_spinner
}

teardown() {
	stop_all
	step $((-stepped))
}

# step SECONDS
step() {
	date -s "$1 seconds" >/dev/null
	stepped=$((stepped + $1))
}

# is_now MICROSECONDS: it lies in the last ten minutes.
is_now() {
	local now=${EPOCHREALTIME/./}
	holds "$1 <= $now && $1 > $now - 600e6"
}

@test "after a step either way, rotated files have the new time in their names and samples" {
	start_recorder -p "$spinner" -F 100 --rotate 1h
	for seconds in 86400 -172800; do
		await_more samples 5
		step $seconds
		ctl dump
		await_more samples 5
		file=$(ctl dump)
		is_now "$(sample_times "$file" | head -1)"
		is_now "$(sample_times "$file" | tail -1)"
		[[ $file =~ -([0-9]{8})T(..)(..)(..)\.[0-9]{3}Z ]]
		is_now "$(date -ud "${BASH_REMATCH[1]} $(IFS=: && echo "${BASH_REMATCH[*]:2}")" +%s)e6"
	done
	stop_recorder
	# It is still one process, and the jumps do not count as recorded time.
	[ "$(ringprof report --processes --json profile-*.rprof | grep -c '"pid"')" = 1 ]
	cat profile-*.rprof >all
	holds "$(figure all duration_s) < 600"
	ringprof info all | grep 'the clock jumped by -17[0-9]*\.[0-9]* s'
}

@test "a dump that spans steps has each sample and log line at the time that the clock showed" {
	start_recorder -p "$spinner" -F 100 --last 1h --logs
	for seconds in 0 86400 -172800; do
		step $seconds
		await_more samples 5
		echo "stepped by $seconds" >/dev/kmsg
		await_more samples 5
		dump=$(ctl dump)
		# A kernel line is placed only to within a poll, and the steps are days apart.
		range=(--time "$((EPOCHSECONDS - 600)),$((EPOCHSECONDS + 1))")
		is_now "$(sample_times "${range[@]}" "$dump" | tail -1)"
		[ "$(ringprof script --event marker "${range[@]}" "$dump" | grep -o 'stepped by [-0-9]*')" = \
			"stepped by $seconds" ]
	done
}

@test "--keep deletes the oldest files after a step back, also in the next run" {
	made=()
	start_recorder -p "$spinner" -F 100 --last 1h --keep 4
	made+=("$(ctl dump)" "$(ctl dump)")
	step 86400
	made+=("$(ctl dump)")
	step -172800
	made+=("$(ctl dump)" "$(ctl dump)" "$(ctl dump)")
	stop_recorder
	expect_kept
	start_recorder -p "$spinner" -F 100 --last 1h --keep 4
	made+=("$(ctl dump)" "$(ctl dump)")
	stop_recorder
	expect_kept
}

expect_kept() {
	[ "$(printf '%s\n' "${made[@]: -4}" | sort)" = "$(printf '%s\n' "$(pwd -P)"/profile-*.rprof)" ]
}
