#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# What a program says through the SDK arrives in other people's tools, and any compiler takes it.
# bats file_tags=core

bats_require_minimum_version 1.5.0
load ../sdk
load ../host/perf

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	source=perf
	cd "$BATS_TEST_TMPDIR" || return
}

@test "sdk: babeltrace2 reads the markers back, with their types" {
	listen -F 0 --markers -- "$speak" each family
	ringprof export -o trace.ctf
	babeltrace2 trace.ctf >out
	grep -F '{ name = "hello world 42" }' out
	grep -F '{ name = "db.row", id = -7, bytes = 18446744073709551615, flags = 0xFF, ratio = 1.5, table = "users" }' out
	[[ $(grep -c '{ name = "count [0-9]*" }' out) == 500 ]]
}

@test "sdk: Jaeger has the server's spans, each query under its request" {
	run --separate-stderr "$ROOT/scripts/setup-viewers" jaeger
	((status != 77)) || skip "$stderr"
	((status == 0))
	unshare -rn true || skip 'Jaeger needs a network namespace to itself'
	listen -F 0 --markers -- "$PROGRAMS/sdk-server" 10
	ringprof export -o spans.zipkin.json
	unshare -rn "$ROOT/tests/viewers/jaeger.py" "$output/jaeger-all-in-one" spans.zipkin.json 3>&- >out
	diff - <(cut -d '|' -f 1,2,5,6 out | sort | uniq -c | sed 's/^ *//') <<-'END'
		10 sdk-server|query|request|
		10 sdk-server|request||accepted
	END
}

@test "sdk: markers and labels work however the program is built" {
	for compiler in 'gcc -O0' 'gcc -O3 -flto' 'gcc -O2 -m32' 'gcc -O2 -static' \
		'clang -O2 -Wno-unknown-attributes -fuse-ld=lld -Wl,--gc-sections'; do
		$compiler -D_GNU_SOURCE -fno-optimize-sibling-calls -Wall -Wextra -Werror -pthread \
			-I"$ROOT/userspace/sdk" "$ROOT/tests/programs/sdk/server.c" -o server
		listen --markers -- ./server 20
		run -1 grep 'has markers' said
		[[ $(count .events.span) == 40 && $(count .events.marker) == 20 ]]
		ringprof export -f folded | grep -E ';handle[^;]*;PUT_\[l\];burn'
	done
}
