#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Rotation and the flight recorder through the module, against a clock that counts instructions.

bats_require_minimum_version 1.5.0
load ../always

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	record=(ringprof record --source module --symbols table)
}

# The timer fires once in each period, and the one CPU is never idle: so every period has a sample.
@test "rotated files lose and repeat no sample at their joins" {
	"${record[@]}" -a -F 5000 -d 0.45 --rotate 0.1 -- "$PROGRAMS/work-a" spin busy 10000
	files=(profile-*.rprof)
	((${#files[@]} == 5))
	cat "${files[@]}" >all
	[ "$(figure all lost)" = 0 ]
	sample_times all | awk 'NR == 1 { first = $1 } NR > 1 && $1 - last > 450 { gaps++ } { last = $1 }
		END { periods = (last - first) / 200; print NR, "samples,", periods, "periods,", gaps + 0
			exit gaps || NR < periods - 1 || NR > periods + 3 || periods < 2200 }'
}
