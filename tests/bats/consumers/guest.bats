#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# scripts/guest never mistakes a failure for a success. Each test boots a guest.

bats_require_minimum_version 1.5.0

guest() {
	"$ROOT/scripts/guest" "$@"
}

# bats test_tags=core
@test "guest: arguments, both outputs, files and the status come through" {
	run --separate-stderr guest --no-module --work "$BATS_TEST_TMPDIR" \
		sh -c 'echo "$1"; echo "$KERNEL" >&2; echo kept >file; ls "$ROOT/Makefile" 2>/dev/null
			sleep 1000 & exit 7' sh "it's \$two words"
	[ "$status" -eq 7 ]
	[ "$output" = "it's \$two words" ]
	[ "${stderr_lines[-1]}" = 6.12 ]
	[ "$(cat "$BATS_TEST_TMPDIR/file")" = kept ]
}

# bats test_tags=core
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

# bats test_tags=core
@test "guest: a panic fails" {
	run guest --no-module sh -c 'echo c >/proc/sysrq-trigger'
	[ "$status" -eq 125 ]
	[[ $output == *"Kernel panic"* ]]
}

# bats test_tags=core
@test "guest: a time-out fails" {
	run guest --no-module --timeout 3 sleep 1000
	[ "$status" -eq 125 ]
	[[ ${lines[-1]} == *"timed out after 3 s" ]]
}

# bats test_tags=core
@test "guest: powering off without a verdict fails, whatever was printed" {
	run guest --no-module sh -c 'echo exit 0; /run/guest/busybox poweroff -f'
	[ "$status" -eq 125 ]
	[[ ${lines[-1]} == *"without a verdict" ]]
}

# faulty_module KERNEL SOURCE: builds ringprof.ko from that text, in the test's folder.
faulty_module() {
	cd "$BATS_TEST_TMPDIR" || return
	echo 'obj-m := ringprof.o' >Kbuild
	printf '%s\n' '#include <linux/module.h>' '#include <linux/slab.h>' 'MODULE_LICENSE("GPL");' \
		"$2" 'module_init(start);' >ringprof.c
	make -s -C "$("$ROOT/scripts/kernel" --headers "$1")" M="$PWD" CONFIG_DEBUG_INFO_BTF_MODULES=
}

# bats test_tags=core
@test "guest: a module that does not unload fails" {
	faulty_module 6.12 'static int start(void) { return 0; }'
	run guest --no-module --work . insmod ringprof.ko
	[ "$status" -eq 125 ]
	[[ ${lines[-1]} == *"the module did not unload" ]]
}

@test "guest: leaked kernel memory fails on the debug kernel" {
	faulty_module debug 'static void *volatile last;
		static int start(void) { for (int i = 0; i < 50; i++) last = kmalloc(1234, GFP_KERNEL); return 0; }
		static void stop(void) {}
		module_exit(stop);'
	run guest -k debug --no-module --work . insmod ringprof.ko
	[ "$status" -eq 125 ]
	[[ $output == *"unreferenced object"* ]]
	[[ ${lines[-1]} == *"kernel memory leaked" ]]
}
