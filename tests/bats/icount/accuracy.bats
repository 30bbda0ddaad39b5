#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Rates and shares. The clock here counts instructions, so a busy host cannot bend them.

load ../work

# 5,000 samples put three points at 4.6 standard errors of the largest share.
setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	# At a real-time priority the work has the whole CPU, and the recorder catches up in between.
	record split -F 10000 --buffer 32M -- sh -c "chrt --fifo 1 $PROGRAMS/work-a split slow 500 12500
		sleep 0.5; chrt --fifo 1 $PROGRAMS/work-a split in-step 500 100"
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

expect_split() {
	local total
	total=$(samples split "^=$1;")
	within $((1000 * $(samples split "^=$1;.*;seventy") / total)) 700 30
	within $((1000 * $(samples split "^=$1;.*;twenty") / total)) 200 30
	within $((1000 * $(samples split "^=$1;.*;ten") / total)) 100 30
}

# bats test_tags=core
@test "a 70/20/10 split is reported within 3 points" {
	expect_split slow
}

@test "so it is when the work repeats at the sampling period" {
	expect_split in-step
}

# bats test_tags=core
@test "the rate is within 2% of -F" {
	within "$(samples split '^=(slow|in-step);')" 10000 200
	[[ $(field split throttled) == 0 && $(field split lost) == 0 ]]
}
