#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Counts are drawn from seeds.

load views

# draw FILE SEED [RATE [HOT [PERCENT]]]: one second in each of four functions, but HOT milliseconds
# in "hot", and a tail of 60 small ones; all scaled by PERCENT.
draw() {
	awk -v seed="$2" -v rate="${3:-2000}" -v hot="${4:-1000}" -v percent="${5:-100}" 'BEGIN {
		scale = rate * percent / 100
		print "seed=" seed " rate=" rate
		printf "main;hot %d\n", scale * hot / 1000
		for (i = 1; i <= 3; i++) printf "main;steady%d %d\n", i, scale
		for (i = 1; i <= 60; i++) printf "main;small%d %d\n", i, scale / 100 * (1 + i % 3)
	}' | describe "$1"
}

marked() {
	ringprof diff --json "$@" | jq -r '[.rows[] | select(.significant).function] | sort | join(" ")'
}

total_marked() {
	ringprof diff --json "$@" | jq .total.significant
}

@test "a 20% slowdown of one function is marked, and no other, also at different rates" {
	draw profile.rprof.old 1
	draw profile.rprof 2 2000 1200
	same "$(marked)" hot
	ringprof diff | sed -n 4p | grep -q ' Total$'
	ringprof diff | sed -n 5p | grep -qE '\+[12][0-9]\.[0-9]% +\* +demo +hot$'
	draw slow 3 9000 1200
	same "$(marked profile.rprof.old slow)" hot
}

@test "nothing is marked in at least 19 of 20 pairs from one distribution" {
	alarms=0
	for seed in {1..20}; do
		draw a "$seed" 1000
		draw b $((seed + 100)) $((seed % 2 ? 1000 : 100))
		ringprof diff --json a b >result
		same "$(jq '.compared > 50' result)" true
		if grep -q '"significant": true' result; then
			alarms=$((alarms + 1))
		fi
	done
	((alarms <= 1))
}

@test "a uniform slowdown shows in the total, and not in shares" {
	draw a 1
	draw b 2 2000 1000 150
	same "$(total_marked a b)" true
	[[ $(marked a b) == hot*"steady1 steady2 steady3" ]]
	same "$(marked --shares a b)" ""
	run -0 ringprof diff --shares --fail-above 10 a b
}

@test "several runs: their spread is noise, and a steady change still shows" {
	draw old1 1 2000 600
	draw old2 2 2000 1000
	draw old3 3 2000 1400
	draw new1 4 2000 800
	draw new2 5 2000 1200
	draw new3 6 2000 1600
	same "$(marked old2 new2)" hot
	same "$(marked old? vs new?)" ""
	same "$(total_marked old? vs new?)" false
	for i in 1 2 3; do
		draw "old$i" "1$i"
		draw "new$i" "2$i" 2000 1200
	done
	same "$(marked old? vs new?)" hot
	draw new1 21 2000 1600
	same "$(marked old? vs new1)" hot
}

@test "--fail-above fails only for a marked change that is large enough" {
	draw a 1
	draw b 2 2000 1200
	draw c 3
	run -1 ringprof diff --fail-above 10 a b
	[[ $output == *"ringprof: regression: hot grew by"* ]]
	run -0 ringprof diff --fail-above 40 a b
	run -0 ringprof diff --fail-above 0 a c
	run -0 ringprof diff --fail-above 10 b a
	run -0 ringprof diff --fail-above 10 --exclude hot a b
}

@test "--fail-above fails for a cut or damaged profile on either side, also once rewritten" {
	draw a 1
	cat a a >whole
	head -c -20 whole >short
	cat a - a <<<noise >spoilt
	ringprof symbolize -o rewritten short
	run -0 ringprof diff --fail-above 500 a whole
	for bad in short spoilt rewritten; do
		run -0 ringprof diff a $bad
		for sides in "whole $bad" "$bad whole" "whole whole vs $bad whole"; do
			# shellcheck disable=SC2086
			run -1 ringprof diff --fail-above 500 $sides
			[[ $output == *"cannot judge --fail-above: $bad is cut or damaged"* ]]
		done
	done
}

@test "names match across a rebuild" {
	describe a <<<$'module=/v1/app\nmain;f.isra.0 500\nmain;?|address=0x10 500\nmain;g.colder 1'
	describe b <<<$'module=/v2/app\nmain;f 400\nmain;f.cold 100\nmain;?|address=0x20 500'
	same "$(ringprof diff --json a b | jq -c '.rows | map([.function, .old, .new])')" \
		'[["g.colder",0.001,0],["[unnamed in app]",0.5,0.5],["f",0.5,0.5]]'
}

@test "unnamed code is compared by function within one build, and as a whole across two" {
	local names='.rows | map([.function, .old, .new]) | sort'
	describe a <<<$'architecture=x86_64 build-id=01\n?|address=0x14|offset=4 300\n?|address=0x18|offset=8 200\n?|address=0x20 100'
	describe b <<<$'architecture=x86_64 build-id=01\n?|address=0x15|offset=5 100'
	describe c <<<$'architecture=x86_64 build-id=02\n?|address=0x15|offset=5 100'
	same "$(ringprof diff --json a b | jq -c "$names")" '[["demo+0x10",0.5,0.1],["demo+0x20",0.1,0]]'
	same "$(ringprof diff --json a c | jq -c "$names")" '[["[unnamed in demo]",0.6,0.1]]'
}

@test "--flamegraph draws both sides, and hostile names stay text" {
	describe_hostile a
	describe b <<<'main;fresh 40'
	ringprof diff --flamegraph out.html a b >text
	is_plain_text text
	grep -q fresh out.html
	grep -q 'semi.colon' out.html
	same "$(ringprof diff --json a b | jq -c '.rows[0] | [.function, .change_percent]')" '["fresh",null]'
}

@test "bad usage and mismatched kinds" {
	describe a <<<'main 1'
	describe b <<<'kind=faults main 1'
	run -2 ringprof diff a
	run -2 ringprof diff a a a
	run -2 ringprof diff a vs
	run -1 ringprof diff a b
	[[ $output == *"cannot compare cpu events with faults events"* ]]
	run -1 ringprof diff
	[[ $output == *profile.rprof.old* ]]
}

@test "--by compares other groups by name, and --sort total adds what was called" {
	describe a <<-'END'
		pid=1 comm=web main;walk;walk;leaf 1000
		pid=2 comm=db module=/old/db main;scan 1000
	END
	describe b <<-'END'
		pid=7 comm=web main;walk;walk;leaf 1500
		pid=8 comm=db module=/new/db main;scan 1000
	END
	changes() {
		ringprof diff --json "${@:2}" a b | jq -c ".rows | map([$1, .old, .new, .significant])"
	}
	same "$(changes .process --by process)" '[["web",1,1.5,true],["db",1,1,false]]'
	same "$(changes .module --by module)" '[["demo",1,1.5,true],["db",1,1,false]]'
	same "$(changes .function --sort total)" \
		'[["leaf",1,1.5,true],["main",2,2.5,true],["walk",1,1.5,true],["scan",1,1,false]]'
	same "$(changes '.comm, .function' --by comm,function --sort total --focus scan)" \
		'[["db","main",1,1,false],["db","scan",1,1,false]]'
	ringprof diff --by stack a b | grep -E '\+50.0% +\* +main;walk;walk;leaf$'
	run -1 ringprof diff --by process --fail-above 30 a b
	[[ $output == *'regression: web grew by 50.0%'* ]]
}

@test "--flamegraph is written although the table's reader has gone" {
	seq -f 'main;function_%g 1' 5000 | describe a
	ringprof diff --flamegraph out.html a a | true
	grep -q '</html>' out.html
}
