#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-only
# Samples are placed by hand in a real binary.

load views

# address FUNCTION REGEX: of its first such instruction, as objdump sees it.
address() {
	objdump -d --disassemble="$1" --no-show-raw-insn stages |
		awk -v pattern="$2" '/^ +[0-9a-f]+:/ && $0 ~ pattern { print "0x" substr($1, 1, length($1) - 1); exit }'
}

# frame FUNCTION ADDRESS LINE
frame() {
	echo "$1|address=$2|offset=$(($2 - $(address "$1" .)))|at=/gone/tests/programs/stages.c:$3"
}

describe_stages() {
	cp "$PROGRAMS/stages" .
	hot=$(grep -n 'the hot line' "$ROOT/tests/programs/stages.c" | cut -d: -f1)
	end=$(awk -v hot="$hot" 'NR > hot && /^}/ { print NR; exit }' "$ROOT/tests/programs/stages.c")
	call=$(grep -n 'scan();' "$ROOT/tests/programs/stages.c" | cut -d: -f1)
	caller=$(frame main $(($(address main 'call.*<scan>') + 4)) "$call")
	describe <<-END
		module=$PWD/stages build-id=$(readelf -n stages | awk '/Build ID/ { print $3 }')
		$caller;$(frame scan "$(address scan ret)" "$end") 1
		$caller;$(frame scan "$(address scan lods)" "$hot") 9
	END
}

@test "the hot line comes first, and then the source with its shares" {
	describe_stages
	ringprof annotate --source-dir "$ROOT" scan >text
	grep -m1 -E '^ *[0-9.]+%' text | grep -qE "^90.00% +90.00% +stages.c:$hot .*the hot line"
	grep -qE "^10.00% +10.00% +$end  }" text
	grep -qE '^ +[0-9]+ +size_t left' text
	run -0 ringprof annotate scan
	[[ $output == *"Cannot read /gone/tests/programs/stages.c"*--source-dir*"stages.c:$hot"* ]]
}

@test "a whole file, where a call's line has a total and no time of its own" {
	describe_stages
	same "$(ringprof annotate --json programs/stages.c | jq -c '.lines | map([.line, .self, .total])')" \
		"[[$hot,9,9],[$end,1,1],[$call,0,10]]"
	ringprof annotate --source-dir "$ROOT" stages.c | grep -qE '^ +1  // SPDX'
}

@test "--asm puts the hot instruction first, and lists every instruction under its line" {
	describe_stages
	same "$(ringprof annotate --asm --json scan | jq -c '.instructions[0] | [.address, .text, .self]')" \
		"[\"$(address scan lods)\",\"rep lodsb\",9]"
	ringprof annotate --asm main >text
	grep -qE '100.00% +[0-9a-f]+ +call 0x[0-9a-f]+ <scan>' text
	grep -B1 '<middle>' text | grep -q "stages.c:$((call - 2))"
	same "$(sed '1,/Source and instructions/d' text | grep -cE ' [0-9a-f]{4,}      [a-z]')" \
		"$(objdump -d --disassemble=main --no-show-raw-insn stages | grep -cE '^ +[0-9a-f]+:')"
}

@test "another build is refused, and --binary finds the right one" {
	describe_stages
	cp "$PROGRAMS/stages-slower" stages
	run -1 ringprof annotate --asm scan
	[[ $output == *"its build id is"*--binary* ]]
	run -1 ringprof annotate --binary stages scan
	run -0 ringprof annotate --asm --binary "$PROGRAMS/stages" scan
	[[ $output == *"rep lodsb"* ]]
	run -0 ringprof annotate scan
	[[ $output == *"rebuilt since"* ]]
	rm stages
	mkfifo stages
	run -1 ringprof annotate --asm scan
}

@test "inlined code is its caller's own time, and recursion counts once" {
	describe <<-'END'
		f|at=a.c:1;f|at=a.c:1;f|at=a.c:2;helper_[i]|at=b.h:9 3
		f|at=a.c:1;g 1
	END
	same "$(ringprof annotate --json f | jq -c '.lines | map([.line, .self, .total])')" '[[2,3,3],[1,0,4]]'
	same "$(ringprof annotate --json helper | jq -c '.lines | map([.file, .self])')" '[["b.h",3]]'
}

@test "short names, ambiguous names and unknown names" {
	describe <<<$'app::Job::run(int) const 1\napp::Job::rerun() 1\nparse_a 1\nparse_b 1'
	same "$(ringprof annotate --json run | jq -r .target.function)" 'app::Job::run(int) const'
	run -0 ringprof annotate rer
	[[ $output == *"No lines were recorded"* ]]
	run -1 ringprof annotate parse
	[[ $output == *"'parse_a', 'parse_b'"* ]]
	run -1 ringprof annotate nothing
	run -2 ringprof annotate
}

@test "hostile names and source text stay text" {
	printf 'one\n\033[2Jtwo\xff\0\r\n' >evil.c
	describe_hostile a
	describe b <<<'main|at=evil.c:2 1'
	ringprof annotate semi a >text
	ringprof annotate main b >>text
	is_plain_text text
	grep -qF '?[2Jtwo??' text
}

@test "a line whose time is all in its callee comes before cooler ones" {
	describe <<-'END'
		main|at=a.c:1 20
		main|at=a.c:2 16
		main|at=a.c:3;srand 64
	END
	ringprof annotate main | grep -m1 -E 'a\.c:[0-9]' | grep -E '^ +64.00% +a.c:3$'
}
