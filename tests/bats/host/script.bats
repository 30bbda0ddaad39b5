#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only

bats_require_minimum_version 1.5.0

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	"$TOOLS/make_profile" profile.rprof <<-'END'
		pid=7 tid=8 cpu=3 comm=demo
		time=5ms kind=off-cpu weight=20ms field=state:sleep,fd:4 [truncated];?|address=0x1234 1
		time=1500us weight=2ms main|address=0x1010|offset=0x10|at=a.c:3;step_[i]|at=a.h:9;read_[k]|address=0xffffffff81000004|offset=4 1
	END
}

@test "events of every kind come in time order, in perf's text" {
	diff <(ringprof script) - <<'END'
demo 7/8 [003] 1700000000.001500: 2000000 cpu-clock:
	ffffffff81000004 read+0x4 ([kernel.kallsyms])
	            1010 step+0x10 (inlined)
	            1010 main+0x10 (/usr/bin/demo)

demo 7/8 [003] 1700000000.005000: 20000000 off-cpu: state=sleep fd=4
	            1234 demo+0x1234 (/usr/bin/demo)
	               0 [truncated] ([unknown])

END
}

@test "-F picks, adds and drops fields" {
	[ "$(ringprof script -F tid,comm)" = $'demo 8\ndemo 8' ]
	[ "$(ringprof script -F pid,event,trace --event off-cpu)" = '7 off-cpu: state=sleep fd=4' ]
	[ "$(ringprof script -F sym,srcline --event cpu --user-only)" = $'\tstep\n  a.h:9\n\tmain\n  a.c:3' ]
	[ "$(ringprof script -F -ip,-sym,-dso,-time,-cpu,-period --event cpu)" = 'demo 7/8 cpu-clock:' ]
	[ "$(ringprof script -F +srcline --event cpu | sed -n 4,5p | xargs)" = '1010 step+0x10 (inlined) a.h:9' ]
}

@test "an unknown field is bad usage" {
	run -2 ringprof script -F comm,symof
	[[ $output == *"did you mean 'symoff'"* ]]
	run -2 ringprof script -F ''
}

@test "a printed time can be given to --time" {
	[ "$(ringprof script -F event --time 1700000000.005000,)" = off-cpu: ]
}

@test "hostile names neither add lines nor reach the terminal" {
	"$TOOLS/make_profile" profile.rprof <"$ROOT/tests/profiles/hostile.txt"
	ringprof script >out
	[ "$(grep -c '^[^[:space:]#].* cpu-clock:$' out)" = 28 ]
	[ "$(grep -c $'^\t.* ([^()]*)$' out)" = 70 ]
	[ "$(wc -l <out)" = $((28 + 70 + 28)) ]
	run -1 grep $'\e' out
	iconv -f UTF-8 -t UTF-8 out >/dev/null
}
