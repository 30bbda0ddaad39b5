#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# record --calls, through perf events.

bats_require_minimum_version 1.5.0
load ../sdk
load perf

setup_file() {
	probe_perf
}

setup() {
	needs_perf
	source=perf
	tangled=$PROGRAMS/sdk-tangled
	cd "$BATS_TEST_TMPDIR" || return
}

trace() {
	listen -F 0 --calls "$@"
}

# Both print "CALLER CALLEE COUNT", for the callers that are in the program.
gprof_arcs() {
	gprof -b -q "$1" gmon.out | sed 's/ <cycle [0-9]*>//' | awk '
		/^---/ { split("", callers); is_past = 0; next }
		/as a whole/ { is_past = 1 }
		is_past || !/\]$/ { next }
		/^\[/ { for (caller in callers) print caller, $(NF - 1), callers[caller]; is_past = 1; next }
		{ callers[$(NF - 1)] = $(NF - 2) + 0 }' | sort
}

traced_arcs() {
	chains | awk '{ depth = split($1, names, ";") }
		depth > 1 { arcs[names[depth - 1] " " names[depth]] += $2 }
		END { for (arc in arcs) print arc, arcs[arc] }' | sort
}

@test "calls: the counts are gprof's, caller by caller" {
	"$PROGRAMS/sdk-counted-gprof"
	gprof_arcs "$PROGRAMS/sdk-counted-gprof" >expected
	trace -- "$PROGRAMS/sdk-counted"
	# gprof leaves out calls from the C library, but each of these calls key() twice.
	diff expected <(traced_arcs | grep -v '^sort compare ')
	grep -qx 'fibonacci fibonacci 1972' expected
	(($(calls compare) * 2 == $(calls key) && $(calls fibonacci) == 1973 && $(count .lost) == 0))
}

@test "calls: longjmp and exceptions keep the trace balanced, with either compiler" {
	for program in "$tangled" "$tangled-clang"; do
		for mode in jumps throws; do
			trace -- "$program" $mode
			diff - <(chains) <<-END
				main 1
				main;$mode 1
				main;$mode;outer 20
				main;$mode;outer;inner 20
				main;$mode;roomy 10
				main;$mode;roomy;leaf 10
			END
		done
	done
}

@test "calls: a signal's handler is counted, also when it interrupts a hook" {
	read -r handled leaves < <(trace -- "$tangled" signals | tail -n 1)
	[[ $(calls handler) == "$handled" && $(calls roomy) == "$handled" ]]
	[[ $(calls leaf) == "$leaves" && $(count .lost) == 0 ]]
}

@test "calls: a handler on a stack of its own stays under what it interrupted" {
	trace -- "$tangled" other-stack
	chains | grep -x 'main;other_stack;raiser;handler;roomy;leaf 1'
	chains | grep -x 'main;other_stack;raiser;leaf 1'
}

@test "calls: threads end their calls, and a forked child repeats none of its parent's" {
	trace -- "$tangled" family
	[[ $(calls thread) == 3 && $(calls quit) == 3 && $(calls leaf) == 5 ]]
	[[ $(calls main) == 1 && $(calls family) == 1 ]]
}

@test "calls: --max-depth and --min-duration thin the trace" {
	trace --max-depth 2 -- "$tangled" jumps
	[[ $(chains) == $'main 1\nmain;jumps 1' && $(count .lost) == 0 ]]
	trace --min-duration 1h -- "$tangled" jumps
	[[ $(count .events.call) == 0 ]]
	run -1 grep finstrument said
}

@test "calls: a full buffer drops whole calls, counts them, and keeps the rest in place" {
	trace --buffer 64K -- "$tangled" flood
	(($(count .events.call) + $(count .lost_by_cause.program) == 200002))
	run -1 grep -Ev '^[^;]*;main(;flood(;roomy(;leaf)?)?)? ' <(ringprof export -f folded --event call)
}

@test "calls: past the deepest stack, calls are still counted" {
	trace -- "$tangled" deep
	[[ $(count .events.call) == 5001 && $(count .truncated.depth) == 905 ]]
}

@test "calls: a program built without the flag gets a hint, and bad usage an error" {
	trace -- true
	grep -q 'build true with -finstrument-functions' said
	run -2 ringprof record --calls
	run -2 ringprof record --max-depth 3 -- true

	cp "$(command -v ringprof)" .
	run -1 ./ringprof record --source perf --calls -- true
	[[ $output == *'libringprof-calls.so is neither in'* ]]
}
