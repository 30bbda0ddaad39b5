#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Debian's own JVM, through perf events. consumers/runtimes.bats has the other versions.

load perf
load ../runtimes

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	cd "$BATS_TEST_TMPDIR" || return
}

@test "java: interpreted, C1 and C2 frames, stubs, JNI and unloaded classes" {
	check_java "$DEBIAN_JDK"
}

@test "java: --no-runtimes keeps the C frames, and names no method" {
	ringprof record --no-runtimes -o plain.rprof -- "$DEBIAN_JDK/bin/java" \
		-cp "$PROGRAMS/runtimes-java" Cases chain
	read_back plain
	(($(samples plain '^=chain;') >= 20 && $(samples plain 'JavaMain|Threads::create_vm') > 0))
	[[ $(samples plain 'Cases\.') == 0 ]]
}

@test "java: its frames are in every export" {
	ringprof record -o java.rprof -- "$DEBIAN_JDK/bin/java" -cp "$PROGRAMS/runtimes-java" Cases chain
	local format
	for format in flamegraph folded pprof callgrind speedscope firefox chrome syscap; do
		ringprof export -f "$format" -o exported java.rprof
		zcat -f exported | grep -aq Cases.middle || { echo "$format lacks it" && false; }
	done
}
