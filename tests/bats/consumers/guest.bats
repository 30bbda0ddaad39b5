#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# scripts/guest never mistakes a failure for a success. Each test boots a guest.

bats_require_minimum_version 1.5.0

guest() {
	"$ROOT/scripts/guest" "$@"
}

@test "guest: arguments, both outputs, files and the status come through" {
	run --separate-stderr guest --no-module --work "$BATS_TEST_TMPDIR" \
		sh -c 'echo "$1"; echo "$KERNEL" >&2; echo kept >file; ls "$ROOT/Makefile" 2>/dev/null
			sleep 1000 & exit 7' sh "it's \$two words"
	[ "$status" -eq 7 ]
	[ "$output" = "it's \$two words" ]
	[ "${stderr_lines[-1]}" = 6.12 ]
	[ "$(cat "$BATS_TEST_TMPDIR/file")" = kept ]
}

@test "guest: a kernel warning fails the guest, and only the test that caused it" {
	local sample=build/warning-$$.bats
	printf '@%s\n' 'test warns { echo "<4>WARNING: CPU: 0 PID: 1 at sample.c:1" >/dev/kmsg; }' \
		'test quiet { true; }' >"$ROOT/$sample"
	run guest --no-module scripts/lib/guest-bats "$sample"
	rm "$ROOT/$sample"
	[ "$status" -eq 125 ]
	[[ $output == *$'\nnot ok 1 warns'*"sample.c:1"*$'\nok 2 quiet'* ]]
	[[ ${lines[-1]} == *"the kernel logged a warning" ]]
}

@test "guest: a panic fails" {
	run guest --no-module sh -c 'echo c >/proc/sysrq-trigger'
	[ "$status" -eq 125 ]
	[[ $output == *"Kernel panic"* ]]
}

@test "guest: a time-out fails" {
	run guest --no-module --timeout 3 sleep 1000
	[ "$status" -eq 125 ]
	[[ ${lines[-1]} == *"timed out after 3 s" ]]
}

@test "guest: powering off without a verdict fails, whatever was printed" {
	run guest --no-module sh -c 'echo exit 0; /run/guest/busybox poweroff -f'
	[ "$status" -eq 125 ]
	[[ ${lines[-1]} == *"without a verdict" ]]
}
