#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# The test runner and the linter can fail.

# score SCRIPT: the totals of a suite that is this shell script.
score() {
	LOGS=$(mktemp -d -p "$BATS_TEST_TMPDIR") bash -c 'source "$ROOT/scripts/lib/common.sh"
		source "$ROOT/scripts/lib/tap.sh"
		tap_suite sample sh -c "$1"
		tap_summary' runner "$1"
}

@test "runner: passes, failures and skips are counted" {
	run score 'printf "1..3\nok 1 a\nnot ok 2 b\nok 3 c # skip why\n"; exit 1'
	[ "$status" -eq 1 ]
	[ "${lines[-1]}" = "1 passed, 1 failed, 1 skipped" ]
	[ "${lines[-2]}" = "FAILED sample: not ok 2 b" ]

	run score 'printf "1..1\nok 1 a\n"'
	[ "$status" -eq 0 ]
	[ "${lines[-1]}" = "1 passed, 0 failed, 0 skipped" ]
}

@test "runner: a suite that stops short, dies afterwards or has no plan fails" {
	for suite in 'printf "1..2\nok 1 a\n"' 'printf "1..1\nok 1 a\n"; exit 23' 'echo ok 1 a'; do
		run score "$suite"
		[ "$status" -eq 1 ]
		[ "${lines[-1]}" = "1 passed, 1 failed, 0 skipped" ]
	done
}

@test "runner: the summary repeats the start and the end of what failed, and nothing that passed" {
	run score 'printf "1..3\nok 1 a\n# fine\nnot ok 2 b\n"; seq -f "# %g" 100; echo ok 3 c; exit 1'
	[ "$(grep '^# ' <<<"$output" | tr -d '#' | xargs)" = "$(echo {1..5} {81..100})" ]

	run score 'printf "1..2\nok 1 a\nSegmentation fault\n"; exit 139'
	[ "${lines[-3]}" = "Segmentation fault" ]
}

@test "runner: a kernel's fault fails a suite whose tests all passed, and adds to one that failed" {
	run score 'printf "1..1\nok 1 a\n"; exit 125'
	[ "${lines[-1]}" = "1 passed, 1 failed, 0 skipped" ]
	run score 'printf "1..1\nnot ok 1 a\n"; exit 125'
	[ "${lines[-1]}" = "0 passed, 2 failed, 0 skipped" ]
}

@test "runner: each suite is planned once, a whole one in place of its core, and the longest first" {
	run "$ROOT/scripts/test" --list unit core-guest:6.1 core-guest:newest guest:6.1 lint unit
	[ "${lines[*]}" = "lint guest:6.1 core-guest:newest unit" ]
}

@test "runner: test-all has every suite of CI whole, and CI does not need the debug kernel" {
	ci=$("$ROOT/scripts/test" --list test-ci)
	all=$("$ROOT/scripts/test" --list test-all)
	[[ $ci == *core-guest:newest* && $ci != *debug* && $ci != *kunit* && $all != *core-* ]]
	[[ $ci == *core-parallel:* ]]
	for suite in ${ci//core-/}; do
		grep -xF "$suite" <<<"$all"
	done
}

@test "lint: an include that points up or sideways is reported" {
	mkdir "$BATS_TEST_TMPDIR/report"
	cd "$BATS_TEST_TMPDIR"
	printf '#include "%s/x.h"\n' base profile report export cli uapi .. >report/a.c
	run awk -f "$ROOT/scripts/lib/layers.awk" report/a.c
	[ "$status" -eq 1 ]
	[ "$(cut -d: -f2 <<<"$output" | xargs)" = "4 5 6 7" ]
}

@test "guest: bad usage is refused before anything boots" {
	run "$ROOT/scripts/guest" -k 5.4 true
	[ "$status" -eq 2 ]
	[[ $output == *"no such kernel"*"6.12-rt"* ]]
	run "$ROOT/scripts/guest" --parallel --icount true
	[ "$status" -eq 2 ]
	run "$ROOT/scripts/guest" --cpus
	[ "$status" -eq 2 ]
	run "$ROOT/scripts/guest" --work "$BATS_TEST_TMPDIR/absent" true
	[ "$status" -eq 2 ]
}
