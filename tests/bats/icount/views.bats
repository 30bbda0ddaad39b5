#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# diff and annotate on real recordings. Here time is instructions, so the true answers are exact.

load ../host/views

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	ringprof record --source module -F 10000 -- "$PROGRAMS/stages" 900
	ringprof record --source module -F 14000 -- "$PROGRAMS/stages-slower" 900
}

@test "diff marks the function that a rebuild made 20% slower, and no other, across rates" {
	cd "$BATS_FILE_TMPDIR"
	ringprof diff --json --no-inline --user-only >result
	cat result
	same "$(jq -c '[.rows[] | select(.significant) | [.function, (.change_percent - 20 | fabs < 10)]]' \
		result)" '[["middle",true]]'
}

@test "annotate puts the hot line and the hot instruction first" {
	cd "$BATS_FILE_TMPDIR"
	same "$(ringprof annotate --asm --json scan |
		jq -c '[(.lines[0].text | contains("the hot line")), .instructions[0].text]')" \
		'[true,"rep lodsb"]'
}
