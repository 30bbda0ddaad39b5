#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Reports of traced calls.

load views

# rows FORMAT OPTION..
rows() {
	[[ -e profile.rprof ]] || describe <"$ROOT/tests/profiles/calls.txt"
	ringprof report --json "${@:2}" | jq -r "[.rows[] | \"$1\"] | join(\" \")"
}

FIGURES='\(.function):\(.calls):\(.self):\(.total)'

@test "each function has its calls, self and total time, with recursion counted once" {
	same "$(rows "$FIGURES")" 'fib:3:9000:10000 next:4:9000:9000 main:1:6000:20000 parse:1:1000:4000'
	same "$(ringprof report | sed -n '1p;3,4p')" 'call: 25.0 ms in 9 calls, over 20.0 ms
  Self     Time   Total     Time  Calls  Per call  Module  Function
36.00%  9.00 ms  40.00%  10.0 ms      3   3.33 ms  demo    fib'
}

@test "calls are counted for each caller" {
	same "$(rows '\(.function)<\(.callers | map("\(.function):\(.calls)") | join(","))' --graph)" \
		'main< fib<main:1,fib:2 next<parse:2,fib:1 parse<main:1'
	same "$(rows '\(.depth)\(.function):\(.calls)' --tree)" '0main:1 1fib:1 2fib:2 3next:1 1parse:1 2next:2 0next:1'
	same "$(rows '\(.depth)\(.function):\(.calls)' --callers --focus next)" \
		'0next:4 1parse:2 2main:2 1fib:1 2fib:1 3main:1'
}

@test "a filter gives no caller the time of what it drops" {
	same "$(rows "$FIGURES" --exclude next)" 'fib:3:9000:9000 main:1:6000:16000 parse:1:1000:1000'
	same "$(rows "$FIGURES" --time 8.5ms,11ms)" 'fib:3:2000:2500 next:1:500:500 main:1:0:2500'
}

@test "a call that never ended takes nothing from one that did" {
	describe <<-'END'
		kind=call
		time=0 weight=5ms main;work 1
		time=6ms weight=2ms main;work;step 1
	END
	same "$(rows "$FIGURES")" 'work:1:5000:7000 step:1:2000:2000 main:0:0:7000'
}

@test "folded stacks have self times, and script indents" {
	describe <"$ROOT/tests/profiles/calls.txt"
	same "$(ringprof export -f folded --comm helper)" 'helper;next 5000'
	ringprof export -f folded | grep -qx 'calc;main;fib;fib 4000'
	same "$(ringprof script -F tid,trace --tid 100)" '100   20.0 ms main
100   4.00 ms   parse
100   2.00 ms     next
100   1.00 ms     next
100   10.0 ms   fib
100   3.00 ms     fib
100   1.00 ms       next
100   2.00 ms     fib'
	same "$(ringprof script | wc -l)" 9
}

@test "the self times of many calls add up to the outermost one" {
	"$TOOLS/make_profile" profile.rprof --calls 50000
	same "$(ringprof report --json | jq -c '[.total, ([.rows[].calls] | add)]')" '[2000,50000]'
	ringprof script -F time | sort -c
}
