#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# ringprof symbolize, on the profile of a stripped program that is gone.
# shellcheck disable=SC2154 # names.bash sets SOURCES and probe

load names

NAMED='demo;nameless;middle_[i];inner_[i] 7'

# profile FRAME: seven samples at the probe.
profile() {
	"$TOOLS/make_profile" in.rprof <<<"module=$PWD/gone/program build-id=$id $1|address=0x$probe 7"
}

folded() {
	ringprof export -f folded "$1"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	unset DEBUGINFOD_URLS
	export DEBUGINFOD_CACHE_PATH=$PWD/cache
	mkdir debug
	sample program
	id=$(build_id program)
	profile '?'
	unnamed=$(folded in.rprof)
}

@test "symbolize: names and lines from a debug file, wherever it lies in the directory" {
	[[ $unnamed == 'demo;program+0x'* ]]
	objcopy --only-keep-debug program saved
	for place in program.debug any-name ".build-id/${id:0:2}/${id:2}.debug" "$PWD/gone/program.debug"; do
		rm -r debug
		install -D saved "debug/$place"
		ringprof symbolize --debug-dir "$SOURCES" --debug-dir debug -o out.rprof in.rprof
		same "$(folded out.rprof)" "$NAMED"
	done
}

@test "symbolize: an unstripped binary serves, in a directory or where it ran" {
	ringprof symbolize --debug-dir . -o out.rprof in.rprof
	same "$(folded out.rprof)" "$NAMED"
	install -D program gone/program
	ringprof symbolize -o out.rprof in.rprof
	same "$(folded out.rprof)" "$NAMED"
}

@test "symbolize: a debug file from another build is refused" {
	sample other -DBUILD=2
	split_debug other debug/program.debug
	run ringprof symbolize --debug-dir debug -o out.rprof in.rprof
	[ "$status" -eq 0 ]
	[[ $output == *"refused $PWD/debug/program.debug: it is from another build"* ]]
	[[ $output == *"debug file of build $id"* ]]
	same "$(folded out.rprof)" "$unnamed"
}

@test "symbolize: names that the profile has are kept" {
	profile recorded
	ringprof symbolize -o out.rprof in.rprof
	same "$(folded out.rprof)" 'demo;recorded 7'
	ringprof symbolize --debug-dir . -o out.rprof in.rprof
	same "$(folded out.rprof)" "${NAMED/nameless/recorded}"

	strip --strip-debug program
	ringprof symbolize --debug-dir . -o out.rprof out.rprof
	same "$(folded out.rprof)" "${NAMED/nameless/recorded}"
}

@test "symbolize: OUT is private, and may be FILE or standard output" {
	ringprof symbolize --debug-dir . -o - - <in.rprof >piped.rprof
	same "$(folded piped.rprof)" "$NAMED"

	local before
	before=$(ringprof info --json in.rprof | jq -c '[.samples, .duration_s, .lost, .frequency]')
	chmod 644 in.rprof
	ringprof symbolize --debug-dir . -o in.rprof in.rprof
	same "$(folded in.rprof)" "$NAMED"
	same "$(stat -c %a in.rprof)" 600
	same "$(ringprof info --json in.rprof | jq -c '[.samples, .duration_s, .lost, .frequency]')" "$before"
}

@test "symbolize: a failure says why and leaves OUT alone" {
	echo precious >out.rprof
	run ringprof symbolize in.rprof
	[[ $status -eq 2 && $output == *'-o OUT'* ]]
	run ringprof symbolize -o out.rprof program
	[ "$status" -eq 1 ]
	run ringprof symbolize --debug-dir program -o out.rprof in.rprof
	[[ $status -eq 1 && $output == *'cannot search program: Not a directory'* ]]
	run ringprof symbolize --debuginfod -o out.rprof in.rprof
	[[ $status -eq 1 && $output == *'DEBUGINFOD_URLS is not set'* ]]
	run bash -c 'ulimit -f 0; ringprof symbolize -o out.rprof in.rprof 2>&1 | cat; exit "$PIPESTATUS"'
	[[ $status -eq 1 && $output == *'out.rprof: File too large'* ]]
	same "$(cat out.rprof)" precious
	[ -z "$(find . -name '.ringprof-*')" ]
}

@test "symbolize: debuginfod is asked only on request, and its answer is checked" {
	"$ROOT/tests/tools/debuginfod-server" log program ringprof symbolize -o out.rprof in.rprof
	[ ! -e log ]

	"$ROOT/tests/tools/debuginfod-server" log program \
		ringprof symbolize --debuginfod -o out.rprof in.rprof
	same "$(cat log)" "/buildid/$id/debuginfo"
	same "$(folded out.rprof)" "$NAMED"

	rm -r cache
	sample other -DBUILD=2
	"$ROOT/tests/tools/debuginfod-server" log other \
		ringprof symbolize --debuginfod -o out.rprof in.rprof
	same "$(folded out.rprof)" "$unnamed"
}

@test "symbolize: a file that does not come costs only itself, until three in a row have not" {
	printf 'module=/lib/%s build-id=0123abc%s ? 1\n' a a b b c c d d | "$TOOLS/make_profile" others.rprof
	DEBUGINFOD_TIMEOUT=1 DEBUGINFOD_RETRY_LIMIT=0 run "$ROOT/tests/tools/debuginfod-server" log silent \
		ringprof symbolize --debuginfod -o out.rprof others.rprof
	[[ $status == 0 && $output == *'asking http'*'no answer about a'*'no answer about c'*'asking no more'* ]]
	same "$(cut -d/ -f3 log | xargs)" '0123abca 0123abcb 0123abcc'
}

@test "symbolize: a wait shows its progress, and Ctrl-C keeps what has come" {
	"$TOOLS/make_profile" other.rprof <<<'build-id=0123abcd ? 1'
	cp program debug
	# shellcheck disable=SC2016
	"$ROOT/tests/tools/debuginfod-server" log silent bash -ec '
		source "$ROOT/tests/bats/await.bash"
		ringprof symbolize --debuginfod --debug-dir debug -o out.rprof in.rprof other.rprof 2>errors &
		await grep -qs "waiting for the debug file of demo" errors
		kill -INT $!
		wait $!'
	grep interrupted errors
	folded out.rprof | grep -Fx "$NAMED"
}
