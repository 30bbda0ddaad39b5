#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# A JVM is slow in a guest, so host/java.bats has most of its cases.

load ../runtimes

@test "java: a JVM that is already running in a container has its frames, in samples and waits" {
	cd "$BATS_TEST_TMPDIR"
	start_waiting unshare --pid --fork --mount-proc "$DEBIAN_JDK/bin/java" -Xshare:auto -XX:+UseSerialGC \
		-Dmillis=3000 -cp "$PROGRAMS/runtimes-java" Cases linger chain linger
	record java --off-cpu -p "$waiter" 3>&- &
	await test -e java.rprof
	echo >go
	# Methods can be named only while the JVM lives, and this wait is the last thing that it does.
	await sh -c 'ringprof export -f folded --event off-cpu java.rprof | grep -F Thread.join_'
	echo >go
	wait
	own_frames java
	expect_share java-own chain 90 'call_stub;java.lang.Thread.run;.*;Cases.spin(;|$)'
	read_kind off-cpu java
	grep -E ';Cases.main_\[j\];Cases.inThread_\[j\];java.lang.Thread.join_\[j\];' java.folded
}
